//! A sentence model of the BERT family, run on the CPU.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use hf_hub::HFClient;
use itertools::Itertools;
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};
use xxhash_rust::xxh3::xxh3_64;

use super::bert::{Bert, Config};
use crate::config::{DEFAULT_MODEL, DEFAULT_MODEL_REVISION};

/// Each file, and how long its download may take. The first is small, so being offline shows soon.
const FILES: [(&str, Duration); 3] = [
    ("config.json", Duration::from_secs(30)),
    ("tokenizer.json", Duration::from_secs(120)),
    ("model.safetensors", Duration::from_secs(1800)),
];
const MAX_TOKENS: usize = 128;
const TOKENS_IN_A_BATCH: usize = 512;

pub struct Model {
    tokenizer: Tokenizer,
    bert: Bert,
    /// Of the weights. Vectors of different models cannot be compared.
    pub fingerprint: u64,
}

impl Model {
    /// From a folder, or by name from the Hugging Face cache, downloading what is not there.
    pub fn load(name: &str) -> Result<Self> {
        let [config, tokenizer, weights] = match Path::new(name) {
            folder if folder.is_dir() => FILES.map(|(file, _)| folder.join(file)),
            _ => tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(find(name))?,
        };
        let read = |path: PathBuf| std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
        let config: Config = serde_json::from_slice(&read(config)?)?;
        let tokenizer = tokenizers::from_bytes(read(tokenizer)?).map_err(|error| anyhow!(error))?;
        let weights = read(weights)?;
        let tensors = candle_core::safetensors::load_buffer(&weights, &Device::Cpu)?;
        let bert = Bert::load(VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu), &config)?;
        Ok(Self { tokenizer, bert, fingerprint: xxh3_64(&weights) })
    }

    /// A unit vector for each text. Texts of one length go together, so nothing is padded.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let encodings: Vec<_> = texts.iter().map(|text| self.tokens(text)).try_collect()?;
        let mut vectors = vec![Vec::new(); texts.len()];
        for (length, places) in (0..texts.len()).into_group_map_by(|&at| encodings[at].len()) {
            for batch in places.chunks(TOKENS_IN_A_BATCH.div_ceil(length.max(1))) {
                let ids = batch.iter().flat_map(|&at| &encodings[at]).copied().collect();
                let pooled = unit(&self.states(ids, batch.len())?.sum(1)?)?.to_vec2()?;
                batch.iter().zip(pooled).for_each(|(&at, vector)| vectors[at] = vector);
            }
        }
        Ok(vectors)
    }

    /// From one pass, a unit vector for each of these parts of the text as read in context.
    pub fn embed_parts(&self, text: &str, parts: &[Range<usize>]) -> Result<Tensor> {
        let ids = self.tokens(text)?;
        // The tokenizer gives no offsets. What follows a prefix starts where the prefix has its closing token.
        let token_at = |byte: usize| anyhow::Ok(self.tokens(&text[..byte])?.len().saturating_sub(1));
        let mut inside = Vec::with_capacity(parts.len() * ids.len());
        for part in parts {
            let tokens =
                if part.len() == text.len() { 0..ids.len() } else { token_at(part.start)?..token_at(part.end)? };
            inside.extend((0..ids.len()).map(|at| f32::from(tokens.contains(&at))));
        }
        let inside = Tensor::from_vec(inside, (parts.len(), ids.len()), &Device::Cpu)?;
        unit(&inside.matmul(&self.states(ids, 1)?.squeeze(0)?)?)
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let options = EncodeOptions::default().without_padding().with_truncation(TruncationParams::new(MAX_TOKENS));
        let encodings = self.tokenizer.encode(text, &options).wait().map_err(|error| anyhow!(error))?;
        Ok(encodings[0].ids().to_vec())
    }

    fn states(&self, ids: Vec<u32>, texts: usize) -> Result<Tensor> {
        let length = ids.len() / texts;
        let ids = Tensor::from_vec(ids, (texts, length), &Device::Cpu)?;
        Ok(self.bert.states(&ids)?)
    }
}

fn unit(rows: &Tensor) -> Result<Tensor> {
    Ok(rows.broadcast_div(&(rows.sqr()?.sum_keepdim(1)?.sqrt()? + 1e-9)?)?)
}

/// The files in the hub's cache. The hub is asked only for those that are missing.
async fn find(name: &str) -> Result<[PathBuf; 3]> {
    let is_word = |part: &str| {
        part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
    };
    ensure!(name.splitn(2, '/').all(is_word), "it is neither a folder nor a model's name; correct search.model");
    let revision = if name == DEFAULT_MODEL { DEFAULT_MODEL_REVISION } else { "main" };
    let (owner, name) = hf_hub::split_id(name);
    let model = HFClient::new()?.model(owner, name);
    let mut paths = [const { PathBuf::new() }; 3];
    for (path, (file, patience)) in paths.iter_mut().zip(FILES) {
        let get = |cached| model.download_file().filename(file).revision(revision).local_files_only(cached).send();
        if let Ok(cached_path) = get(true).await {
            *path = cached_path;
            continue;
        }
        if let Some(variable) = find_offline_variable() {
            bail!(
                "{file} of revision {revision} is not in the Hugging Face cache, and {variable} forbids the download"
            );
        }
        let fetched = async { anyhow::Ok(tokio::time::timeout(patience, get(false)).await??) };
        *path = fetched.await.with_context(|| format!("cannot download {file}"))?;
    }
    Ok(paths)
}

/// Returns the variable that turns on offline mode, if one does. The `hf-hub` crate reads neither, so
/// the names and values are those of the Python client.
fn find_offline_variable() -> Option<&'static str> {
    let get_value = |name| Some((name, std::env::var(name).ok().filter(|value| !value.is_empty())?));
    let (name, value) = ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find_map(get_value)?;
    ["1", "ON", "YES", "TRUE"].contains(&value.to_ascii_uppercase().as_str()).then_some(name)
}
