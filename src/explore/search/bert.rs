//! BERT's encoder, arranged for short texts, whose time goes on reading the weights.

use candle_core::{Module, Result, Tensor};
use candle_nn::{Activation, Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear, ops};
use serde::Deserialize;

/// Up to this many tokens, a product is twice as fast with the weights on the left, where they are read in order.
const FEW_TOKENS: usize = 64;

#[derive(Deserialize)]
pub struct Config {
    vocab_size: usize,
    type_vocab_size: usize,
    max_position_embeddings: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: std::num::NonZeroUsize,
    hidden_act: Activation,
    layer_norm_eps: f64,
}

pub struct Bert {
    words: Embedding,
    /// Each with the first segment's vector added.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
    activation: Activation,
}

struct Layer {
    query_key_value: [Linear; 3],
    attended: (Linear, LayerNorm),
    intermediate: Linear,
    output: (Linear, LayerNorm),
}

impl Bert {
    pub fn load(weights: VarBuilder, config: &Config) -> Result<Self> {
        let is_nested = weights.contains_tensor("bert.embeddings.word_embeddings.weight");
        let weights = if is_nested { weights.pp("bert") } else { weights };
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let norm = |at: &VarBuilder| layer_norm(width, config.layer_norm_eps, at.pp("LayerNorm"));
        let output = |from, at: VarBuilder| Result::Ok((linear(from, width, at.pp("dense"))?, norm(&at)?));
        let layer = |number| {
            let at = weights.pp("encoder.layer").pp(number);
            let projection = |name| linear(width, width, at.pp("attention.self").pp(name));
            Ok(Layer {
                query_key_value: [projection("query")?, projection("key")?, projection("value")?],
                attended: output(width, at.pp("attention.output"))?,
                intermediate: linear(width, inner, at.pp("intermediate.dense"))?,
                output: output(inner, at.pp("output"))?,
            })
        };
        let at = weights.pp("embeddings");
        let table = |rows, name| embedding(rows, width, at.pp(name));
        let segment = table(config.type_vocab_size, "token_type_embeddings")?.embeddings().get(0)?;
        let positions = table(config.max_position_embeddings, "position_embeddings")?;
        Ok(Self {
            words: table(config.vocab_size, "word_embeddings")?,
            positions: positions.embeddings().broadcast_add(&segment)?,
            norm: norm(&at)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            heads: config.num_attention_heads.get(),
            activation: config.hidden_act,
        })
    }

    /// A vector for each token of each row of `ids`.
    pub fn states(&self, ids: &Tensor) -> Result<Tensor> {
        let (texts, length) = ids.dims2()?;
        let placed = self.words.forward(ids)?.broadcast_add(&self.positions.narrow(0, 0, length)?)?;
        let mut states = self.norm.forward(&placed.flatten_to(1)?)?;
        for layer in &self.layers {
            let [query, key, value] = layer.query_key_value.each_ref().map(|projection| {
                apply(projection, &states)?.reshape((texts, length, self.heads, ()))?.transpose(1, 2)?.contiguous()
            });
            let key = key?;
            let scores = (query?.matmul(&key.t()?)? / (key.dim(3)? as f64).sqrt())?;
            let mixed = ops::softmax_last_dim(&scores)?.matmul(&value?)?.transpose(1, 2)?.reshape(states.shape())?;
            states = add(&layer.attended, &mixed, &states)?;
            states = add(&layer.output, &self.activation.forward(&apply(&layer.intermediate, &states)?)?, &states)?;
        }
        states.reshape((texts, length, ()))
    }
}

fn add((dense, norm): &(Linear, LayerNorm), change: &Tensor, states: &Tensor) -> Result<Tensor> {
    norm.forward(&(apply(dense, change)? + states)?)
}

fn apply(linear: &Linear, rows: &Tensor) -> Result<Tensor> {
    match linear.bias() {
        Some(bias) if rows.dim(0)? <= FEW_TOKENS => linear.weight().matmul(&rows.t()?)?.t()?.broadcast_add(bias),
        _ => linear.forward(rows),
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{DType, Device};
    use candle_nn::VarMap;

    use super::*;

    #[test]
    fn a_text_reads_the_same_alone_as_in_a_large_batch() -> anyhow::Result<()> {
        let config = serde_json::json!({
            "vocab_size": 100, "type_vocab_size": 2, "max_position_embeddings": 16, "hidden_size": 12,
            "intermediate_size": 20, "num_hidden_layers": 2, "num_attention_heads": 3, "hidden_act": "gelu",
            "layer_norm_eps": 1e-12,
        });
        let weights = VarBuilder::from_varmap(&VarMap::new(), DType::F32, &Device::Cpu);
        let bert = Bert::load(weights, &serde_json::from_value(config)?)?;
        let ids = Tensor::arange(0_u32, 100, &Device::Cpu)?.reshape((10, 10))?;
        let (together, alone) = (bert.states(&ids)?, bert.states(&ids.narrow(0, 7, 1)?)?);
        let distance = |row| (together.narrow(0, row, 1)? - &alone)?.abs()?.max_all()?.to_scalar::<f32>();
        assert!(distance(7)? < 1e-3 && distance(6)? > 1e-2);
        Ok(())
    }
}
