//! Tables that are too large to be held.

use crate::shell::Shell;

/// 70 MB.
fn write_large(shell: &Shell) {
    let row = |row: u32| format!("site {},{},{}.25,{:040}\n", row % 3, row, row % 10, 0).replace(",0000", ",note");
    shell.write("large.csv", "k,n,x,note\n".to_owned() + &(0..1000).map(row).collect::<String>().repeat(1250));
}

#[test]
fn every_kind_of_command_takes_a_streamed_table() {
    let shell = Shell::new();
    write_large(&shell);
    shell.check(
        "gpu open large.csv | [$in.columns $in.shape $in.dtype $in.size ($in.preview | str starts-with '\"site 0\", 0, 0.25, ')]
         => [[k n x note] [1250000 4] float64 20mb true]
         gpu open large.csv | gpu sum -n --by k
         => [[k n x]; ['site 0' 208541250 1983125.0] ['site 1' 207708750 1975312.5] ['site 2' 208125000 1979062.5]]
         gpu open large.csv | gpu summary -n | select column count max
         => [[column count max]; [n 1250000 999] [x 1250000 9.25]]
         gpu open large.csv | gpu dot {n: 2, x: 4} -n --axis 1 | gpu slice (-2..) | gpu download
         => [2029.0 2035.0]
         gpu open large.csv | gpu slice 1249999..1049999..0 1..2 | gpu download | [($in | length) $in.0]
         => [7 {n: 999, x: 9.25}]
         let numbers = gpu open large.csv | gpu slice 0.. 1..2; [($numbers | gpu sum --all) ($numbers * 2 | gpu max) ($numbers | gpu dot $numbers).x]
         => [630312500.0 {n: 1998, x: 18.5} 38515625.0]
         gpu open large.csv | gpu save copy.parquet; [(gpu open copy.parquet | gpu sum -n) ([(gpu open large.csv | gpu sum -n --partial)] | gpu merge)] | uniq
         => [{n: 624375000, x: 5937500.0}]
         gpu open large.csv --columns [n x] | gpu save copy.npy; gpu open copy.npy | [($in | gpu slice -1 | gpu download) ($in | gpu sum)]
         => [[999.0 9.25] 630312500.0]
         gpu open large.csv | gpu sum
         fails `k`, `note`; --numeric-only
         let lazy = gpu open large.csv; let held = $lazy | gpu upload; '' | save -f large.csv; [($held | gpu max -n --by k).0.n (try { $lazy | gpu sum -n } catch { $in.msg =~ changed })]
         => [999 true]",
    );
}

#[test]
fn a_table_that_cannot_be_held_is_refused_before_it_is_built() {
    Shell::new().check_after(
        crate::faults::CAPS,
        "1..400000 | each {|row| {$'c($row)': 1} } | gpu sum
         fails too large; columns; memory",
    );
}
