//! Turns a catalog's texts into vectors, in the background and once for each text.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::time::Duration;

use anyhow::Result;
use candle_core::{Device, Tensor};
use foldhash::HashMap;
use itertools::Itertools;
use rayon::{ThreadPool, ThreadPoolBuilder};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::Mode;
use super::model::Model;
use crate::config;

const FILE: &str = "embeddings-1.bin";
/// Past this many, vectors that the catalog at hand does not use are dropped from the file.
const MAX_CACHED: usize = 50_000;
/// With the model loaded, a small change is embedded in less than this, and worth waiting for.
const PATIENCE: Duration = Duration::from_millis(300);

/// By the hash of the text.
type Vectors = HashMap<u128, Vec<f32>>;

pub struct Embedder {
    settings: config::Search,
    folder: PathBuf,
    /// One thread of low priority. It is a pool so that matrix products stay on it.
    worker: OnceLock<Option<ThreadPool>>,
    model: OnceLock<Arc<Model>>,
}

pub struct Embedded {
    pub model: Arc<Model>,
    /// A row for each text.
    pub vectors: Tensor,
}

/// Set when the work is over, to `None` if it failed.
pub type Outcome = OnceLock<Option<Embedded>>;

/// Settles its outcome however the work ends.
struct Job {
    outcome: Weak<Outcome>,
    _finished: mpsc::Sender<()>,
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Some(outcome) = self.outcome.upgrade() {
            outcome.get_or_init(|| None);
        }
    }
}

impl Embedder {
    pub fn new(settings: &config::Search, folder: PathBuf) -> Arc<Self> {
        Arc::new(Self { settings: settings.clone(), folder, worker: OnceLock::new(), model: OnceLock::new() })
    }

    /// For a catalog that has not been searched yet.
    pub fn mode(&self) -> Mode {
        if self.model.get().is_some() { Mode::Semantic } else { Mode::Keyword }
    }

    pub fn start(self: &Arc<Self>, texts: Vec<String>) -> Arc<Outcome> {
        let is_wanted = self.settings.semantic && !texts.is_empty();
        let Some(worker) = is_wanted.then(|| self.worker.get_or_init(worker).as_ref()).flatten() else {
            return Arc::new(Outcome::from(None));
        };
        let (outcome, (_finished, finished)) = (Arc::new(Outcome::new()), mpsc::channel());
        let (embedder, job) = (self.clone(), Job { outcome: Arc::downgrade(&outcome), _finished });
        worker.spawn_fifo(move || embedder.run(&job, &texts));
        if self.model.get().is_some() {
            finished.recv_timeout(PATIENCE).ok();
        }
        outcome
    }

    fn run(&self, job: &Job, texts: &[String]) {
        // A catalog that was replaced while it waited needs no vectors.
        let Some(outcome) = job.outcome.upgrade() else { return };
        match self.embed(texts) {
            Ok(embedded) => drop(outcome.set(Some(embedded))),
            Err(error) => tracing::warn!("search ranks by keyword only, without {}: {error:#}", self.settings.model),
        }
    }

    fn embed(&self, texts: &[String]) -> Result<Embedded> {
        let model = match self.model.get() {
            Some(model) => model.clone(),
            None => Arc::new(Model::load(&self.settings.model)?),
        };
        self.model.get_or_init(|| model.clone());
        let key = |text: &str| xxh3_128(text.as_bytes());
        let mut known = self.read(&model).unwrap_or_default();
        let new =
            texts.iter().map(String::as_str).filter(|text| !known.contains_key(&key(text))).unique().collect_vec();
        if !new.is_empty() {
            known.extend(new.iter().map(|text| key(text)).zip(model.embed(&new)?));
            if known.len() > MAX_CACHED {
                known = texts.iter().filter_map(|text| known.remove_entry(&key(text))).collect();
            }
            if let Err(error) = self.write(&model, &known) {
                tracing::warn!("cannot cache embeddings in {}: {error:#}", self.folder.display());
            }
        }
        let rows = texts.iter().map(|text| known[&key(text)].as_slice()).collect_vec();
        let vectors = Tensor::from_vec(rows.concat(), (rows.len(), rows[0].len()), &Device::Cpu)?;
        Ok(Embedded { model, vectors })
    }

    /// The checksum also covers the model, so another model's file reads as damaged.
    fn read(&self, model: &Model) -> Option<Vectors> {
        let bytes = std::fs::read(self.folder.join(FILE)).ok()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        (*checksum == checksum_of(model, body)).then(|| postcard::from_bytes(body).ok())?
    }

    fn write(&self, model: &Model, vectors: &Vectors) -> Result<()> {
        let body = postcard::to_stdvec(vectors)?;
        std::fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&checksum_of(model, &body))?;
        file.write_all(&body)?;
        file.persist(self.folder.join(FILE))?;
        Ok(())
    }
}

fn checksum_of(model: &Model, body: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(body, model.fingerprint).to_le_bytes()
}

fn worker() -> Option<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "embedder".to_owned());
    // Elsewhere than on Linux, niceness belongs to the whole process.
    let builder = builder.start_handler(|_| {
        if cfg!(target_os = "linux") {
            rustix::process::nice(5).ok();
        }
    });
    let pool = builder.panic_handler(|_| tracing::warn!("search ranks by keyword only: embedding failed")).build();
    pool.inspect_err(|error| tracing::warn!("search ranks by keyword only: {error}")).ok()
}
