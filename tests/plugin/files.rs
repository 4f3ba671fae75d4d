//! Array files: whole, damaged, changing, and too large for the device.

use crate::shell::{ONLY_LAVAPIPE, Shell};
use std::io::{Cursor, Write};
use zip::CompressionMethod;

fn npy(version: u8, descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    let len = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &len[..if version == 1 { 2 } else { 4 }], header.as_bytes(), data].concat()
}

fn npz(method: CompressionMethod, members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(name, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn npy_in_every_version_and_order() {
    let shell = Shell::new();
    shell.write("big-endian.npy", npy(1, "'>i2'", "False", "(2,)", &[1, 0, 255, 254]));
    shell.write("fortran.npy", npy(2, "'|u1'", "True", "(2, 3)", &[1, 2, 3, 4, 5, 6]));
    shell.write("COMPLEX.NPY", npy(3, "'>c8'", "False", "()", &[1f32.to_be_bytes(), 2f32.to_be_bytes()].concat()));
    shell.write("bool.npy", npy(1, "'|b1'", "False", "(3,)", &[0, 1, 7]));
    shell.write("empty.npy", npy(1, "'<f4'", "False", "(0, 3)", &[]));
    shell.check(
        "gpu open big-endian.npy | gpu download
         => [256 -2]
         open fortran.npy | gpu download
         => [[1 3 5] [2 4 6]]
         gpu open COMPLEX.NPY | gpu download
         => {re: 1.0, im: 2.0}
         gpu open bool.npy | gpu sum
         => 2
         gpu open empty.npy | gpu sum --axis 0 | gpu download
         => [0.0 0.0 0.0]
         [bool i8 u16 i32 u64 f16 f32 f64 c64 c128] | all {|dtype|
           let array = [[1 0 1] [0 0 1]] | gpu upload --dtype $dtype | gpu transpose
           $array | gpu save --force copy.npy
           let copy = gpu open copy.npy
           $copy.dtype == $array.dtype and ($copy | gpu download) == ($array | gpu download)
         }
         => true
         mkdir inner; cd inner; [5] | gpu save here.npy; cd ..; gpu open inner/here.npy | gpu sum
         => 5
         [1] | gpu upload --dtype bf16 | gpu save b.npy
         fails bfloat16; .safetensors
         [1] | gpu save kept.npy; try { [2 null] | gpu save --force kept.npy }; gpu open kept.npy | gpu sum
         => 1
         [[1 2] [3 null]] | gpu save gap.npy
         fails missing; [1, 1]
         [1] | gpu save kept.npy
         fails kept.npy; --force
         [1] | gpu save table.csv
         fails .parquet, .npy or .safetensors
         gpu open bool.npy --separator ';'
         fails --separator; CSV",
    );
}

#[test]
fn archives_list_what_they_cannot_reduce() {
    let shell = Shell::new();
    let members = [
        ("a.npy", npy(1, "'<i2'", "False", "(2,)", &[1, 0, 2, 0])),
        ("names.npy", npy(1, "'<U1'", "False", "(1,)", b"x\0\0\0")),
    ];
    shell.write("stored.npz", npz(CompressionMethod::Stored, &members));
    shell.write("deflated.npz", npz(CompressionMethod::Deflated, &members));
    let header = r#"{"tiny":{"dtype":"F8_E8M0","shape":[1],"data_offsets":[0,1]},"w":{"dtype":"BF16","shape":[2],"data_offsets":[1,5]},"__metadata__":{"by":"test"}}"#;
    shell.write("model.safetensors", safetensors(header, &[0, 0x80, 0x3f, 0x20, 0x40]));
    shell.check(
        "gpu open stored.npz | reject array
         => [[name dtype shape size]; [a int16 [2] 4b] [names '<U1' [1] 4b]]
         [stored.npz deflated.npz] | each { gpu open $in --name a | gpu sum }
         => [3 3]
         (gpu open deflated.npz).1.array | gpu sum
         fails deflated.npz; names; <U1
         gpu open model.safetensors | select name dtype
         => [[name dtype]; [tiny f8_e8m0] [w bfloat16]]
         gpu open model.safetensors --name w | gpu sum
         => 3.5
         (gpu open model.safetensors).0.array | gpu sum
         fails model.safetensors; tiny; f8_e8m0
         gpu open model.safetensors | gpu compare model.safetensors | each { [$in.ok ($in.problem | default '' | str contains f8_e8m0)] }
         => [[false true] [true false]]
         let listed = gpu open model.safetensors; gpu arrays | get memory | math sum
         => 0b
         {'a \"b\"': [true], c: ([[1 2]] | gpu upload --dtype f16)} | gpu save out.safetensors
         gpu open out.safetensors | each {|row| [$row.name ($row.array | gpu download)] }
         => [['a \"b\"' [true]] [c [[1.0 2.0]]]]",
    );
}

#[test]
fn a_saved_checkpoint_names_its_framework() {
    let shell = Shell::new();
    // The second lies in another order than it is listed in, which is noted too.
    shell.run("{a: [1]} | gpu save one.safetensors; {a: [true], b: [1]} | gpu save two.safetensors");
    for (name, notes) in [("one.safetensors", 1), ("two.safetensors", 2)] {
        let (_, header) = safetensors::SafeTensors::read_metadata(&std::fs::read(shell.path(name)).unwrap()).unwrap();
        let found = header.metadata().as_ref().unwrap();
        assert_eq!((found["format"].as_str(), found.len()), ("pt", notes));
    }
}

#[test]
fn a_lying_header_is_a_quick_error_in_little_memory() {
    let shell = Shell::new();
    shell.write("short.npy", npy(1, "'<f8'", "False", "(1000000000000,)", &[0; 8]));
    shell.write("vast.npy", npy(1, "'<f8'", "False", "(4294967296, 4294967296)", &[]));
    shell.write("object.npy", npy(1, "'|O'", "False", "(1,)", b"pickle"));
    shell.write("nested.npy", npy(1, &format!("{}{}", "[".repeat(2000), "]".repeat(2000)), "False", "()", &[]));
    shell.write("header.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}");
    shell.write("header.safetensors", [0xff; 16]);
    shell.write(
        "short.safetensors",
        safetensors(r#"{"w":{"dtype":"U8","shape":[1000000000000],"data_offsets":[0,1000000000000]}}"#, &[0]),
    );
    let honest = npy(1, "'|u1'", "False", "(4,)", &[0; 4]);
    let mut bomb = npz(CompressionMethod::Deflated, &[("a.npy", [&honest[..], &vec![0; 1 << 26]].concat())]);
    let directory = bomb.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    for stated_size in [22, directory + 24] {
        bomb[stated_size..stated_size + 4].copy_from_slice(&(honest.len() as u32).to_le_bytes());
    }
    shell.write("bomb.npz", &bomb);
    shell.write("cut.npz", &bomb[..500]);
    let mut flipped = npz(CompressionMethod::Stored, &[("a.npy", npy(1, "'|u1'", "False", "(4,)", b"data"))]);
    let at = flipped.windows(4).position(|bytes| bytes == b"data").unwrap();
    flipped[at] ^= 1;
    shell.write("flipped.npz", flipped);
    shell.check_after(
        crate::faults::CAPS,
        "gpu open short.npy
         fails short.npy; truncated
         gpu open vast.npy
         fails vast.npy; too large
         gpu open object.npy
         fails object.npy; type object
         gpu open nested.npy
         fails nested.npy; nested
         gpu open header.npy
         fails header.npy; 10000
         gpu open header.safetensors
         fails header.safetensors; header claims
         gpu open short.safetensors
         fails short.safetensors; truncated
         gpu open bomb.npz --name a | gpu sum
         fails bomb.npz; stated size
         gpu open cut.npz
         fails cut.npz
         gpu open flipped.npz --name a | gpu sum
         fails flipped.npz; checksum
         gpu open /dev/null --format npy
         fails not a regular file",
    );
}

#[test]
fn a_file_that_changes_under_its_handle() {
    Shell::new().check(
        "1..1000 | gpu save a.npy; let old = gpu open a.npy; [0] | gpu save --force a.npy; $old | gpu sum
         => 500500
         1..1000 | gpu save b.npy; let cut = gpu open b.npy; 0x[00] | save --raw --force b.npy; $cut | gpu sum
         fails b.npy; changed
         [1 2] | gpu save c.npy; let same_size = gpu open c.npy; sleep 50ms; [3 4] | to npy | save --raw --force c.npy; $same_size | gpu sum
         fails c.npy; changed
         [1 2] | gpu save d.npy; let loaded = gpu open d.npy | gpu upload; 0x[00] | save --raw --force d.npy; $loaded | gpu sum
         => 3",
    );
}

#[test]
fn a_file_larger_than_the_device_is_streamed() {
    Shell::new().check(
        "(0..<3000000 | gpu upload --shape [1500 2000]) / 7 | gpu save large.npy
         $env.NU_PLUGIN_GPU_DEVICE = (gpu devices).0.id
         let reduce = { let file = gpu open large.npy; [($file | gpu sum) ($file | gpu flip | gpu transpose | gpu max --axis 1 | gpu sum)] }
         let streamed = with-env {NU_PLUGIN_GPU_MEMORY: 1mb} $reduce
         ($streamed | to nuon) == (do $reduce | to nuon)
         => true
         $env.NU_PLUGIN_GPU_MEMORY = 1mb; let file = gpu open large.npy; $file | gpu arg-max; gpu arrays | last | get memory
         => 0b
         $env.NU_PLUGIN_GPU_MEMORY = 1mb; gpu open large.npy | gpu upload
         fails out of device memory",
    );
}

#[test]
fn without_a_card_files_are_folded_unless_a_device_is_named() {
    // Kernels leave a copy of a small file on the device.
    Shell::new().check_after(
        ONLY_LAVAPIPE,
        "def by_kernels [] { (gpu arrays | last).memory > 0b }
         1..5000 | gpu save a.npy; \"a,b\n1,\n2,0.5\n\" | save a.csv
         [
             (do { let x = gpu open a.npy; [($x | gpu sum) (by_kernels)] })
             (do { let x = gpu open a.csv; [($x | gpu sum).b (by_kernels)] })
             (do { let x = gpu open a.npy; [($x | gpu arg-max) (by_kernels)] })
             (do { let x = open a.npy; [($x | gpu sum) (by_kernels)] })
             (do { let x = gpu open a.npy --device software; [($x | gpu sum) (by_kernels)] })
             (do { let x = gpu open a.npy; [($x | gpu sum --device software) (by_kernels)] })
             (do { let x = gpu open a.npy; $env.NU_PLUGIN_GPU_DEVICE = 'software'; [($x | gpu sum) (by_kernels)] })
             (do { $env.config.plugins.gpu = {device: software}; let x = gpu open a.npy; [($x | gpu sum) (by_kernels)] })
         ]
         => [[12502500 false] [0.5 false] [4999 true] [12502500 true] [12502500 true] [12502500 true] [12502500 true] [12502500 true]]",
    );
}

#[test]
fn streamed_files_are_read_across_their_order() {
    let (shell, side) = (Shell::new(), 1500i64);
    let value = |row: i64, column: i64| row * 3 - column % 7;
    let cells = || (0..side).flat_map(|row| (0..side).map(move |column| (row, column)));
    let data: Vec<u8> = cells().flat_map(|(row, column)| (value(row, column) as i32).to_le_bytes()).collect();
    let member = [("a.npy", npy(1, "'<i4'", "False", "(1500, 1500)", &data))];
    shell.write("deflated.npz", npz(CompressionMethod::Deflated, &member));
    shell.write("stored.npz", npz(CompressionMethod::Stored, &member));
    let sum: i64 = cells().map(|(row, column)| value(row, column)).sum();
    let crossed: i64 = cells().map(|(row, column)| value(row, column) * value(column, row)).sum();
    let case = |name: &str| {
        format!(
            "let x = gpu open {name}.npz --name a; $x | gpu transpose | gpu save --force t.npy
             [($x | gpu dot ($x | gpu transpose)) ($x | gpu dot (gpu open t.npy)) ($x | gpu sum)]
             => [{crossed} {crossed} {sum}]\n"
        )
    };
    shell.check_after("export NU_PLUGIN_GPU_MEMORY=1MB", &["deflated", "stored"].map(case).concat());
}

#[test]
fn a_wrong_checksum_is_found_whichever_way_an_array_is_reduced() {
    let shell = Shell::new();
    let mut bytes =
        npz(CompressionMethod::Stored, &[("a.npy", npy(1, "'<i4'", "False", "(300, 1600)", &[0; 1_920_000]))]);
    bytes[5000] = 1;
    shell.write("damaged.npz", bytes);
    let uses = ["gpu sum", "gpu sum --axis 0", "gpu sum --axis 1 --chunks 1000", "gpu slice 0..199 | gpu sum"];
    shell.check(&uses.map(|work| format!("gpu open damaged.npz --name a | {work}\nfails checksum\n")).concat());
}

#[test]
fn odd_members_leave_the_rest_of_an_archive_readable() {
    let shell = Shell::new();
    let bytes = |data: &[u8]| npy(1, "'|u1'", "False", "(4,)", data);
    let members = [
        ("junk.npy", b"not an array".to_vec()),
        ("short.npy", bytes(b"ab")),
        ("when.npy", npy(1, "'<M8[2h]'", "False", "(1,)", &[0; 8])),
        ("flipped.npy", bytes(b"data")),
        ("sound.npy", bytes(&[1, 2, 3, 4])),
    ];
    let mut archive = npz(CompressionMethod::Stored, &members);
    let at = archive.windows(4).position(|bytes| bytes == b"data").unwrap();
    archive[at] ^= 1;
    shell.write("odd.npz", archive);
    shell.check(
        "gpu open odd.npz | gpu summary | select name max
         => [[name max]; [junk null] [short null] [when null] [flipped null] [sound 4]]
         gpu open odd.npz | gpu compare odd.npz | where ok | get name
         => [sound]
         gpu open odd.npz --name short
         fails odd.npz; array `short`; truncated",
    );
}
