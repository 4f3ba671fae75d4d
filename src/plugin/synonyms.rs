//! Has the names that other tools give each command. `help --find` searches these, and so does the answer to an unknown command.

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
    ("gpu count", &["notna", "nunique", "distinct", "uniq"]),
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
    ("gpu first", &["head", "peek", "show"]),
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
    ("gpu last", &["tail"]),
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
    ("gpu plot", &["chart", "graph", "draw", "heatmap", "imshow", "sparkline"]),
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

/// What to do in place of a command of the shell that has no namesake here.
const INSTEAD: &[(&[&str], &str)] = &[
    (
        &["sort", "sort-by"],
        "`gpu top` gives the largest or the smallest rows, and the shell sorts what `gpu download` gives",
    ),
    (&["group-by"], "statistics take --by, as in `gpu sum --by key`, and `gpu agg` gives several at once"),
    (&["to"], "`gpu save` writes a file, and the shell converts what `gpu download` gives"),
    (&["from"], "`gpu open` reads a file or the pipe, and `gpu upload` takes what the shell has parsed"),
    (&["each"], "`gpu insert` and `gpu update` take a closure for each row"),
    (&["skip"], "`gpu slice` takes a range of rows"),
    (&["into"], "`gpu cast` changes a type"),
    (&["join", "pivot"], "the shell does that on what `gpu download` gives, and its `polars` plugin on a file"),
];

/// Returns the search terms of a command.
pub fn of(command: &str) -> &'static [&'static str] {
    SYNONYMS.iter().find(|row| row.0 == command).map_or(&[], |row| row.1)
}

/// Returns the command that has a word as its name, or else as a synonym.
fn named<'a>(word: &str, commands: &[&'a str]) -> Option<&'a str> {
    let is_synonym = |command: &&str| *command != "gpu" && of(command).iter().any(|own| own.eq_ignore_ascii_case(word));
    let own = commands.iter().copied().find(|command| command.strip_prefix("gpu ") == Some(word));
    own.or_else(|| commands.iter().copied().find(is_synonym))
}

/// Returns the command whose own name is nearest to a word. A slip in a synonym would be a guess about a guess.
fn nearest<'a>(word: &str, commands: &[&'a str]) -> Option<&'a str> {
    let own_words = Vec::from_iter(commands.iter().filter_map(|command| command.strip_prefix("gpu ")));
    named(names::nearest(word, &own_words)?, commands)
}

/// Says what to type in place of the words after `gpu`, which are no command. `is_in_shell` says whether the shell has a
/// command of some name.
pub fn advice(words: &[String], commands: &[&str], is_in_shell: impl Fn(&str) -> bool) -> String {
    // The shell's `math sum` is `gpu sum`.
    let word = if words[0] == "math" { words.get(1).unwrap_or(&words[0]) } else { &words[0] };
    if let Some((_, instead)) = INSTEAD.iter().find(|(names, _)| names.contains(&word.as_str())) {
        return (*instead).into();
    }
    // A word that the shell knows is no slip, however near it is: `sin` is not `min`.
    let in_shell = [word.clone(), format!("math {word}")].into_iter().find(|name| is_in_shell(name));
    match (named(word, commands), in_shell) {
        (None, Some(name)) => format!("the shell's `{name}` takes what `gpu download` gives"),
        (named, _) => match named.or_else(|| nearest(word, commands)) {
            Some(command) => format!("did you mean `{command}`?"),
            None => "`help gpu` lists the commands".into(),
        },
    }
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
