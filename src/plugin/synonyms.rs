//! What other tools call each command. `help --find` searches these, and so does the answer to an unknown command.

use crate::names;

const SYNONYMS: &[(&str, &[&str])] = &[
    ("gpu", &["vulkan", "metal", "directx", "numpy", "tensor", "matrix"]),
    ("gpu abs", &["absolute", "magnitude", "modulus"]),
    ("gpu agg", &["aggregate", "groupby", "summarize", "report"]),
    ("gpu all", &["every"]),
    ("gpu any", &["some"]),
    ("gpu arg-max", &["argmax", "idxmax", "index"]),
    ("gpu arg-min", &["argmin", "idxmin", "index"]),
    ("gpu arg-top", &["argsort", "argpartition", "rank"]),
    ("gpu arrays", &["memory", "handles"]),
    ("gpu broadcast", &["expand", "repeat"]),
    ("gpu cast", &["astype", "convert", "dtype", "quantize"]),
    ("gpu clip", &["clamp", "limit"]),
    ("gpu compare", &["allclose", "isclose", "assert", "equal", "tolerance"]),
    ("gpu contiguous", &["copy"]),
    ("gpu correlation", &["corr", "corrcoef", "pearson"]),
    ("gpu count", &["notna", "nunique", "distinct"]),
    ("gpu covariance", &["cov"]),
    ("gpu cummax", &["peak", "drawdown"]),
    ("gpu cummin", &["trough"]),
    ("gpu cumsum", &["cumulative", "running", "prefix", "scan"]),
    ("gpu devices", &["adapters", "backend", "cards"]),
    ("gpu diff", &["delta", "difference", "change"]),
    ("gpu doctor", &["diagnose", "bandwidth"]),
    ("gpu dot", &["inner", "vdot"]),
    ("gpu download", &["collect", "tolist"]),
    ("gpu fft", &["fourier", "ifft", "spectrum"]),
    ("gpu fill", &["fillna", "ffill", "default", "coalesce"]),
    ("gpu flip", &["reverse"]),
    ("gpu floor", &["truncate", "resample", "bucket"]),
    ("gpu free", &["release"]),
    ("gpu full", &["zeros", "ones", "constant"]),
    ("gpu get", &["column"]),
    ("gpu histogram", &["hist", "bins", "buckets"]),
    ("gpu identity", &["eye"]),
    ("gpu info", &["shape", "schema", "metadata"]),
    ("gpu insert", &["assign", "mutate", "derive"]),
    ("gpu is-in", &["isin", "member"]),
    ("gpu is-nan", &["isnan"]),
    ("gpu kurtosis", &["kurt", "moment", "outliers", "tails"]),
    ("gpu length", &["len", "rows"]),
    ("gpu ln", &["log", "logarithm"]),
    ("gpu logsumexp", &["lse", "softmax", "logaddexp"]),
    ("gpu matmul", &["gemm", "multiply"]),
    ("gpu max", &["maximum", "largest", "nanmax"]),
    ("gpu mean", &["average", "weighted", "rolling", "nanmean"]),
    ("gpu merge", &["combine", "shards"]),
    ("gpu min", &["minimum", "smallest", "nanmin"]),
    ("gpu norm", &["l1", "l2", "frobenius"]),
    ("gpu open", &["load", "read", "csv", "parquet", "npy", "safetensors", "pytorch", "gguf", "checkpoint"]),
    ("gpu product", &["prod"]),
    ("gpu quantile", &["percentile", "quartile"]),
    ("gpu reject", &["drop", "exclude"]),
    ("gpu rename", &["alias"]),
    ("gpu reshape", &["flatten", "ravel", "squeeze"]),
    ("gpu save", &["write", "export"]),
    ("gpu select", &["columns"]),
    ("gpu shift", &["lag", "lead"]),
    ("gpu skewness", &["skew", "moment"]),
    ("gpu slope", &["regression", "linregress", "polyfit", "trend"]),
    ("gpu sqrt", &["root"]),
    ("gpu stddev", &["std", "stdev", "deviation"]),
    ("gpu sum", &["total", "add", "fsum", "nansum"]),
    ("gpu summary", &["describe", "stats", "statistics"]),
    ("gpu take", &["gather", "take_along_axis"]),
    ("gpu top", &["topk", "nlargest", "nsmallest"]),
    ("gpu transpose", &["permute", "swapaxes"]),
    ("gpu update", &["replace"]),
    ("gpu upload", &["array", "asarray"]),
    ("gpu variance", &["var"]),
    ("gpu where", &["filter", "query"]),
];

pub fn of(command: &str) -> &'static [&'static str] {
    SYNONYMS.iter().find(|row| row.0 == command).map_or(&[], |row| row.1)
}

/// The command that was most likely meant by the word after `gpu`.
pub fn nearest<'a>(word: &str, commands: &[&'a str]) -> Option<&'a str> {
    let own_words = commands.iter().filter_map(|&command| Some((command.strip_prefix("gpu ")?, command)));
    let synonyms = commands.iter().flat_map(|&command| of(command).iter().map(move |&synonym| (synonym, command)));
    let (words, meanings): (Vec<&str>, Vec<&str>) =
        own_words.chain(synonyms).filter(|&(_, command)| command != "gpu").unzip();
    let near = names::nearest(word, &words)?;
    words.iter().position(|&word| word == near).map(|place| meanings[place])
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_synonym_is_of_a_command() {
        for (name, _) in super::SYNONYMS {
            assert!(crate::plugin::commands::all().any(|command| command.name == *name), "{name}");
        }
    }
}
