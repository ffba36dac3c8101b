use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The search model's matrices are too small for more.
const MAX_MODEL_THREADS: usize = 4;

#[expect(unsafe_code, reason = "the environment is the only way to give candle a number of threads")]
fn main() -> ExitCode {
    // Without this, candle reads /proc/cpuinfo for each matrix product, which takes as long as the product.
    if std::env::var_os("RAYON_NUM_THREADS").is_none() {
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_MODEL_THREADS));
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var("RAYON_NUM_THREADS", threads.to_string()) };
    }
    pgscout::cli::main()
}
