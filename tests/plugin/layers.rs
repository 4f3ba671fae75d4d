//! The rules of the source's layout, from `docs/architecture.md`.

use crate::shell::project;
use std::fs;
use std::path::{Path, PathBuf};

/// Each may import only from those before it.
const FOLDERS: [&str; 22] = [
    "remedy",
    "error",
    "names",
    "shape",
    "exact",
    "host",
    "fold",
    "plan",
    "kernels",
    "gpu",
    "layout",
    "reduction",
    "order",
    "comparison",
    "elementwise",
    "running",
    "fft",
    "row_groups",
    "columnar",
    "table",
    "formats",
    "plugin",
];

/// Every source file in a folder or beside it, with its code: no comments, and no tests.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path.with_extension("rs")).unwrap();
    let lines = text.lines().take_while(|&line| line != "mod tests {").filter(|line| !line.trim().starts_with("//"));
    vec![(path.with_extension("rs"), lines.collect::<Vec<_>>().join("\n"))]
}

/// The first names in the paths that start with `root`.
fn imports<'a>(code: &'a str, root: &str) -> Vec<&'a str> {
    let name = |path: &'a str| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let names = |rest: &'a str| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').map(name).collect(),
        None => vec![name(rest)],
    };
    code.split(root).skip(1).flat_map(names).collect()
}

#[test]
fn folders_import_one_way_and_no_two_files_import_each_other() {
    for (rank, folder) in FOLDERS.into_iter().enumerate() {
        let files = sources(&project("src").join(folder));
        for (path, code) in &files {
            let upward = imports(code, "crate::").into_iter().find(|import| !FOLDERS[..=rank].contains(import));
            assert_eq!(upward, None, "{path:?}");
            let own_name = path.file_stem().unwrap().to_str().unwrap();
            for sibling in imports(code, "super::").into_iter().map(|name| path.with_file_name(format!("{name}.rs"))) {
                let imports_back =
                    files.iter().any(|(other, code)| *other == sibling && imports(code, "super::").contains(&own_name));
                assert!(!imports_back, "{path:?} and {sibling:?} import each other");
            }
        }
    }
}

#[test]
fn only_the_plugin_names_flags_and_commands() {
    // The stored format names these reductions as the commands do.
    let stored_names = [
        "\"variance --sample\"",
        "\"stddev --sample\"",
        "\"skewness --sample\"",
        "\"kurtosis --sample\"",
        "\"norm --ord ",
    ];
    for (path, code) in
        FOLDERS.iter().filter(|&&folder| folder != "plugin").flat_map(|folder| sources(&project("src").join(folder)))
    {
        let lines = code.lines().filter(|line| !stored_names.iter().any(|name| line.contains(name)));
        let offending: Vec<_> =
            lines.filter(|line| ["--", "`gpu ", "`into "].iter().any(|mark| line.contains(mark))).collect();
        assert!(offending.is_empty(), "{path:?}: {offending:?}");
    }
}
