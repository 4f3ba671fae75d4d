//! What handles print as, and the pictures of `gpu plot`.

use crate::shell::{NO_DRIVER, Shell};
use crate::streamed::write_large;
use unicode_width::UnicodeWidthStr;

#[test]
fn handles_print_as_their_data() {
    Shell::new().check_transcript(include_str!("cases/printed.txt"));
}

#[test]
fn each_kind_of_plot() {
    Shell::new().check_transcript(include_str!("cases/plots.txt"));
}

#[test]
fn first_and_last_rows_summaries_and_advice() {
    Shell::new().check(include_str!("cases/seeing.txt"));
}

/// Pipelines for every kind of picture, with the values and the names that are hardest to draw.
const PLOTTED: &[&str] = &[
    "[]",
    "[[a b]; [1 2]] | gpu upload | gpu where a > 1",
    "gpu full 1 3 0",
    "[7]",
    "[-0.0 0.0]",
    "gpu full 2.5 1000",
    "gpu full NaN 1000",
    "[null null]",
    "[inf -inf]",
    "[-1.7976931348623157e308 1.7976931348623157e308 0.0]",
    "[5e-324 0.0 1e-323]",
    "[9223372036854775807 9223372036854775806 -9223372036854775807]",
    "0x[ffffffffffffffff feffffffffffffff] | gpu upload --dtype uint64",
    "[true false true]",
    "[1sec 400day null]",
    "[2025-01-01T10:11:12.5+02:00 1659-01-01]",
    "[0.10 0.25] | gpu upload | gpu cast decimal",
    "gpu full 2.5 300 200",
    "gpu full NaN 300 200",
    "[[1]]",
    "[[-1.7976931348623157e308 1.7976931348623157e308] [inf null]]",
    "[[5e-324 0.0]]",
    "[[1kb 2mb] [3b null]]",
    "[1 2 3] | gpu upload | gpu broadcast 100000000 3 | gpu slice 0..99999",
    "0..999 | gpu histogram --bins 300",
    "[1e300 -1e300] | gpu histogram",
    "[NaN] | gpu histogram",
    "[1ms 4sec] | gpu histogram --edges [0ms 1sec 1hr]",
    "[[k v]; [東京 1] [b 2] [b 3]] | gpu histogram v --by k",
    "[[都市 人口]; [東京都港区六本木一丁目二番三号 -5] ['👩‍👩‍👧' 1e308] [c -1e308] [d NaN] [e null]]",
    "[[k v]; [a 0] [b 0]]",
    "[[k v]; [a -5e-324] [b 5e-324]]",
    "[[k v]; [a -1e300] [b 1]]",
    "0..500 | each {|i| {k: $'row ($i)', v: ($i - 200)} }",
    "[[東京都港区六本木一丁目二番三号 day n x z]; [a 2025-01-01 1 NaN null] [b 2026-01-01 1 inf null]]",
    "[[a b]; [-1.7976931348623157e308 9223372036854775807] [1.7976931348623157e308 9223372036854775806]]",
    "{'層.0.重み': ([[1.0 NaN]] | gpu upload), empty: ([] | gpu upload), z: ([1 2] | gpu upload --dtype complex64), flags: [true false]}",
];

/// Tables that are drawn against their column `x`.
const AGAINST_X: &[&str] = &[
    "[[x 気温 b c d e]; [1 2 3 4 5 6] [2 NaN 3 null 1 0] [null 1 1 1 1 1]]",
    "[[x y]; [5 1] [5 2]]",
    "[[x y]; [NaN 1]]",
    "[[x y]; [-1.7976931348623157e308 1] [1.7976931348623157e308 2] [inf 3]]",
    "[[x y]; [1659-01-01 1] [2025-06-01T12:00:00+02:00 2]]",
    "[[x y]; [1sec NaN] [2hr NaN]]",
];

#[test]
fn every_picture_fits_its_frame_and_has_the_same_characters_in_colour() {
    let sizes = [(10, 5), (20, 5), (20, 30), (39, 8), (40, 6), (50, 7), (80, 24), (120, 40)];
    let (mut script, mut drawn) = (String::new(), Vec::new());
    let inputs = PLOTTED.iter().map(|input| (input, "")).chain(AGAINST_X.iter().map(|input| (input, "--x x")));
    for (input, flags) in inputs {
        for (width, height) in sizes {
            let plot = format!("{input} | gpu plot {flags} --width {width} --height {height}");
            let draw = format!("{{|colour| $env.config.use_ansi_coloring = $colour; {plot} }}");
            script += &format!("[false true] | each {draw} | [$in.0 ($in.1 | ansi strip)] | to json --raw | print\n");
            drawn.push((plot, width, height));
        }
    }
    let printed = Shell::new().run(&script);
    assert_eq!(printed.lines().count(), drawn.len());
    for (line, (plot, width, height)) in printed.lines().zip(drawn) {
        let [plain, stripped]: [String; 2] = serde_json::from_str(line).unwrap();
        assert!(!plain.is_empty() && plain == stripped, "{plot}\n{plain}\n{stripped}");
        let is_sentence = plain.starts_with("There");
        assert!(plain.lines().all(|line| line.width() <= width), "{plot}\n{plain}");
        assert!(plain.lines().count() <= height || is_sentence && width < 20, "{plot}\n{plain}");
    }
}

#[test]
fn a_single_spike_shows_wherever_it_lies() {
    Shell::new().check(
        "def marked [] { lines | first | str replace --regex '^[^┤]*┤' '' | split chars | enumerate | where item != ' ' | get index }
         let places = 0..<100003 | gpu upload
         [0 1 26250 51250 99999 100002] | each {|at| $places == $at | gpu plot --width 42 --height 6 | marked }
         => [[0] [0] [10] [20] [39] [39]]
         let places = 0..<100003 | gpu upload
         ($places == 70000 | gpu cast int64) + 4611686018427387904 | gpu plot --width 60 --height 5 | lines | first | str trim --right | [($in | str starts-with 4611686018427387905) ($in =~ '[⠁-⣿]')]
         => [true true]
         let places = 0..<1003002 | gpu upload --shape [1001 1002]
         [0 1001 501000 1003001] | each {|at|
             let rows = $places == $at | gpu plot --width 45 --height 13 | lines | first 10 | each { str substring 5.. | split chars }
             $rows | enumerate | each {|row| $row.item | enumerate | where item == █ | each { [$row.index $in.index] } } | flatten
         }
         => [[[0 0]] [[0 39]] [[4 0]] [[9 39]]]
         # A second and lesser spike is no extreme of the array.
         let places = 0..<1000000 | gpu upload --shape [1000 1000]
         ($places == 5 | gpu cast f64) + ($places == 700700 | gpu cast f64) / 2 | gpu plot --width 44 --height 13 | lines | get 7 | $in =~ '^ +·{28}▒·{11}$'
         => true
         {w: ((0..<1000000 | gpu upload) == 123456 | gpu cast f32), b: [1]} | gpu plot --width 60 | lines | get 1 | $in =~ '█ {10}▁'
         => true
         0..999 | each {|i| {k: $'r($i)', v: ($i == 567 | into int)} } | gpu plot --width 40 --height 11 | lines | where $it =~ █ | str substring --grapheme-clusters 0..10
         => ['r500 … r599']
         0..999 | each {|i| {x: ($i * 7 mod 1000), y: ($i == 100 | into int)} } | gpu plot --x x --width 42 --height 7 | lines | get 1 | split chars | length
         => 30",
    );
}

#[test]
fn a_file_is_plotted_alike_by_the_fold_by_kernels_and_without_a_driver() {
    let shell = Shell::new();
    shell.run(
        "let noise = (0..<360000 | gpu upload) * 7919 mod 1009 | gpu cast float32
         $noise | gpu save line.npy; $noise | gpu reshape 300 1200 | gpu save matrix.npy
         {w: ($noise | gpu cast bfloat16), n: ($noise | gpu cast int16)} | gpu save model.safetensors
         {x: (0..<360000 | gpu upload), y: $noise, z: ($noise | gpu cast decimal)} | gpu save table.parquet",
    );
    let script =
        "for file in [line.npy matrix.npy model.safetensors table.parquet] { gpu open $file | gpu plot | print }
                  gpu open table.parquet | gpu plot --x x | print";
    let folded = shell.run(script);
    assert_eq!(folded.lines().count(), 16 + 23 + 3 + 4 + 22, "{folded}");
    assert_eq!(shell.run(&format!("$env.NU_PLUGIN_GPU_DEVICE = (gpu devices | where default).0.id\n{script}")), folded);
    assert_eq!(shell.run_after(NO_DRIVER, script), folded);
}

/// The last row has a float among ints, or too few fields, so whatever reads to the end gives itself away.
#[test]
fn printing_a_streamed_table_reads_only_what_it_shows_and_first_rows_have_the_types_of_all() {
    let shell = Shell::new();
    write_large(&shell);
    let rows = std::fs::read_to_string(shell.path("large.csv")).unwrap();
    shell.write("late.csv", format!("{rows}site 9,0.125,1.255,note\n"));
    shell.write("broken.csv", format!("{rows}too,few\n"));
    shell.check(
        "def shown [] { table | lines | each { split row --regex ' +' | where $it != '' } }
         let t = gpu open late.csv; let before = $t | shown; $t | gpu sum n; let after = $t | gpu select n | shown
         [$before.1 ($before | last | first 5) $after.1 ($after | last | first 2)]
         => [[text int64 decimal text] [? rows × '4' columns] [float64] ['1,250,001' rows]]
         gpu open broken.csv | gpu where n == 999 | gpu select n | table | lines | [($in | length) $in.3 ($in | last | str starts-with '? rows')]
         => [15 '  999' true]
         gpu open broken.csv | gpu select n | gpu cast decimal | table | lines | get 1 4 | str trim
         => [decimal '1']
         let t = gpu open late.csv | gpu select n | gpu cast decimal; $t | table; $t | gpu sum
         => {n: 624375000.125}
         gpu open late.csv | gpu where k == 'site 9' | table | lines | last | str starts-with '1 row × 4 columns'
         => true
         gpu open broken.csv | gpu where n < 0 | table
         fails broken.csv; 2 fields
         let t = gpu open broken.csv; try { $t | gpu where n < 0 | table }; $t | table | lines | length
         => 15
         gpu open late.csv | gpu select k n | [($in | gpu first 2) ($in | gpu last 2) ($in | gpu get n | gpu last)]
         => [[[k n]; ['site 0' 0.0] ['site 1' 1.0]] [[k n]; ['site 0' 999.0] ['site 9' 0.125]] 0.125]
         gpu open [late.csv late.csv late.csv] | gpu select n | gpu last 1250002 | [($in | length) $in.0.n $in.1.n]
         => [1250002 0.125 0.0]
         gpu open [late.csv late.csv late.csv] | gpu first 5000000
         fails 10 million
         gpu open late.csv | gpu summary | select column max count
         => [[column max count]; [k null 1250001] [n 999.0 1250001] [x 9.25 1250001] [note null 1250001]]
         gpu open large.csv | gpu get x | gpu plot --width 20 --height 5 | lines | first 3
         => ['9.25┤⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿' '    │⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿' '0.25┤⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿⣿']",
    );
}
