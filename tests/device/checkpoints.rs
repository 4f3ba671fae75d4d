//! PyTorch and GGUF files. `scripts/sample_checkpoints.py` has written the samples, and the values that they must give.

use crate::arrays::{cells_of, cramped, devices};
use crate::data::Cell;
use crate::fuzz_targets::{self, zipped};
use crate::tables::write;
use nu_plugin_gpu::gpu::{Array, Gpu};
use nu_plugin_gpu::reduction::{self, Options};
use nu_plugin_gpu::{DType, Result, elementwise, formats, internals, layout};
use std::path::Path;
use tempfile::TempDir;

macro_rules! sample {
    ($name:literal) => {
        ($name, &include_bytes!(concat!("../plugin/samples/checkpoints/", $name))[..])
    };
}

/// A file's name and its bytes.
type File<'a> = (&'a str, &'a [u8]);

fn open(gpu: &Gpu, folder: &TempDir, (name, bytes): File) -> Result<Vec<(String, Result<Array>)>> {
    formats::open_archive(gpu, write(folder, name, bytes))
}

/// The elements, and what each route makes of them.
fn readings(gpu: &Gpu, array: &Array) -> [Vec<Cell>; 2] {
    [cells_of(gpu, array), cells_of(gpu, &reduction::summary(gpu, array, &Options::new()).unwrap().norm)]
}

/// It must have the arrays of an `.npz`, in order, and then only those named `unread`.
fn check(file: File, values: File, unread: &[&str]) {
    let folder = TempDir::new().unwrap();
    for gpu in [internals::folding(&devices()[0]), cramped().remove(1)] {
        let (found, right) = (open(&gpu, &folder, file).unwrap(), open(&gpu, &folder, values).unwrap());
        let names = |arrays: &[(String, Result<Array>)]| Vec::from_iter(arrays.iter().map(|(name, _)| name.clone()));
        assert_eq!(names(&found[..right.len()]), names(&right));
        assert_eq!(names(&found[right.len()..]), unread);
        assert!(found[right.len()..].iter().all(|(_, array)| array.is_err()));
        for ((name, found), (_, right)) in found.into_iter().zip(right) {
            let (mut found, right) = (found.unwrap(), right.unwrap());
            if found.dtype() != right.dtype() {
                assert_eq!((name.trim_start_matches("types."), right.dtype()), (found.dtype().name(), DType::Float32));
                found = elementwise::cast(&gpu, &found, DType::Float32).unwrap();
            }
            assert_eq!(found.shape(), right.shape(), "{name}");
            if name.starts_with("types.") {
                assert_eq!(cells_of(&gpu, &found), cells_of(&gpu, &right), "{name} of {}", file.0);
            } else {
                assert_eq!(readings(&gpu, &found), readings(&gpu, &right), "{name} of {}", file.0);
            }
        }
    }
}

#[test]
fn files_of_pytorch_give_its_values() {
    for file in [sample!("tensors.pt"), sample!("protocol-5.pt"), sample!("deflated.pt")] {
        check(file, sample!("tensors.npz"), &[]);
    }
}

#[test]
fn every_type_of_gguf_gives_the_bits_of_its_own_package() {
    check(sample!("blocks.gguf"), sample!("blocks.npz"), &["iq4_nl"]);
}

#[test]
fn a_read_may_start_and_end_within_a_block() {
    let (gpu, folder) = (devices().remove(0), TempDir::new().unwrap());
    let [found, right] = [sample!("blocks.gguf"), sample!("blocks.npz")].map(|file| {
        let (_, long) = open(&gpu, &folder, file).unwrap().into_iter().find(|(name, _)| name == "long").unwrap();
        cells_of(
            &gpu,
            &layout::slice(&layout::reshape(&gpu, &long.unwrap(), &[-1]).unwrap(), 0, 77, 20_000, 1).unwrap(),
        )
    });
    assert_eq!(found, right);
}

#[track_caller]
fn assert_refused(file: File, words: &str) {
    let error = open(&internals::without_device(), &TempDir::new().unwrap(), file).map(drop).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

/// The pickle of a tensor over a storage of 64 floats.
fn tensor(offset: i64, shape: &[i64], strides: &[i64], storage: (char, i64)) -> Vec<u8> {
    let ints = |ints: &[i64]| String::from_iter(ints.iter().map(|int| format!("I{int}\n")));
    let identity = format!("(U\x07storagectorch\nFloatStorage\nU\x01{}U\x03cpu{}tQ", storage.0, ints(&[storage.1]));
    format!(
        "ctorch._utils\n_rebuild_tensor_v2\n({identity}{}({}t({}tI00\n}}tR",
        ints(&[offset]),
        ints(shape),
        ints(strides)
    )
    .into()
}

#[track_caller]
fn assert_pickle_refused(pickle: &[u8], words: &str) {
    assert_refused(("x.pt", &zipped(&[pickle, b"."].concat())), words);
}

#[test]
fn a_tensor_must_lie_within_its_storage() {
    let whole = ('0', 64);
    let last = open(
        &devices()[0],
        &TempDir::new().unwrap(),
        ("x.pt", &zipped(&[tensor(1, &[3, 3], &[30, 1], whole), b".".into()].concat())),
    );
    assert_eq!(last.unwrap()[0].1.as_ref().unwrap().shape(), [3, 3]);
    assert_pickle_refused(&tensor(2, &[3, 3], &[30, 1], whole), "leave its storage of 64 elements");
    assert_pickle_refused(&tensor(0, &[5, 5], &[1 << 62, 1 << 62], whole), "leave its storage");
    assert_pickle_refused(&tensor(i64::MAX, &[], &[], whole), "leave its storage");
    assert_pickle_refused(&tensor(9, &[3], &[-1], whole), "negative");
    assert_pickle_refused(&tensor(0, &[1 << 30, 1 << 30], &[0, 0], whole), "2^48");
    assert_pickle_refused(&tensor(0, &[1; 65], &[1; 65], whole), "65 axes");
    assert_pickle_refused(&tensor(0, &[65], &[1], ('0', 65)), "has 256 of its 260 bytes");
    assert_pickle_refused(&tensor(0, &[1], &[1], ('z', 1)), "not in the file");
}

#[test]
fn a_small_pickle_cannot_take_much_memory_or_time() {
    assert_pickle_refused(&[b"]".repeat(100_000), b"a".repeat(99_999)].concat(), "nested more than 64 deep");
    assert_pickle_refused(b"]q\x00h\x00a", "contain themselves");
    assert_pickle_refused(&b"N".repeat(5 << 20), "objects and references");
    assert_pickle_refused(b"\x8d\xff\xff\xff\xff\xff\xff\xff\x7f", "cut short");
    // Each list holds the one before it twice.
    let doubled = |innermost: &[u8]| [innermost, &b"q\x00h\x00\x86".repeat(60)].concat();
    assert_pickle_refused(&doubled(b"N"), "names of its values");
    assert_pickle_refused(&doubled(&tensor(0, &[1], &[1], ('0', 64))), "which is the limit");
    let leaf = tensor(0, &[1], &[1], ('0', 64));
    assert_pickle_refused(&[b"}U\x03a.b", &leaf[..], b"sU\x01a}U\x01b", &leaf, b"ss"].concat(), "the name `a.b`");
}

#[test]
fn a_file_that_is_cut_anywhere_is_an_error() {
    let gguf = include_bytes!("../../examples/model-q4_0.gguf");
    (4..gguf.len()).for_each(|len| assert_refused(("x.gguf", &gguf[..len]), "truncated"));
    let (_, lone) = sample!("lone.pt");
    (4..lone.len() - 22).step_by(7).for_each(|len| assert_refused(("x.pt", &lone[..len]), "not a whole PyTorch file"));
}

#[test]
fn the_counts_of_gguf_are_not_believed() {
    let header = |version: u32, tensors: u64, values: u64| {
        [&b"GGUF"[..], &version.to_le_bytes(), &tensors.to_le_bytes(), &values.to_le_bytes()].concat()
    };
    let refused = |parts: &[&[u8]], words| assert_refused(("x.gguf", &parts.concat()), words);
    refused(&[&header(1, 0, 0)], "version 1");
    refused(&[&header(3 << 24, 0, 0)], "big-endian");
    refused(&[&header(3, u64::MAX, 0)], "the limit is");
    refused(&[&header(3, 0, u64::MAX)], "truncated");
    refused(&[&header(3, 0, 1), &[0xff; 8]], "the limit is");
    let array_of_one_array = [9, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0];
    refused(&[&header(3, 0, 1), &[0; 8], &[9, 0, 0, 0], &array_of_one_array.repeat(10_000)], "nested more than 8 deep");
    refused(
        &[&header(3, 0, 1), &17u64.to_le_bytes(), b"general.alignment", &[4, 0, 0, 0], &[0; 4]],
        "not a power of two",
    );
}

#[test]
fn no_input_that_fuzzing_keeps_breaks_a_parser() {
    let project = std::env::var("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let mut tried = 0;
    for (name, target) in fuzz_targets::ALL {
        for input in Path::new(&project).join("fuzz/inputs").join(name).read_dir().into_iter().flatten() {
            // An error is a fine answer. The test is that there is one.
            drop(target(&std::fs::read(input.unwrap().path()).unwrap()));
            tried += 1;
        }
    }
    assert!(tried >= 4, "only {tried} inputs were found");
}
