//! Tables that are too large to be held.

use crate::shell::Shell;

/// 70 MB.
pub fn write_large(shell: &Shell) {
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
fn statistics_of_a_streamed_table() {
    let shell = Shell::new();
    write_large(&shell);
    shell.check(
        "gpu open large.csv | gpu quantile [0.5 0.999] -n | gpu download
         => [[quantile n x]; [0.5 499.5 4.75] [0.999 998.001 9.25]]
         let n = gpu open large.csv | gpu get n; [($n | gpu median) ($n | gpu arg-top 2 | gpu download) ($n | gpu histogram --bins 2).count]
         => [499.5 [999 1999] [625000 625000]]
         gpu open large.csv | gpu where n < 5 | gpu select k n | gpu top 1 n --by k
         => [[k n]; ['site 0' 3] ['site 1' 4] ['site 2' 2]]
         let t = gpu open large.csv | gpu select n x; [($t | gpu median --axis 1 | gpu slice -1) ($t | gpu median --all) ($t | gpu mean --weights n).x]
         => [504.125 9.25 4.766516516516517]
         gpu open large.csv | gpu cumsum -n --by k | gpu slice (-1..) | gpu download
         => [[k n x]; ['site 0' 208541250 1983125.0]]
         gpu open large.csv | gpu covariance -n
         => [[column n x]; [n 83333.25 8.25] [x 8.25 8.25]]",
    );
}

#[test]
fn rows_and_columns_of_a_streamed_table() {
    let shell = Shell::new();
    write_large(&shell);
    shell.check(
        "gpu open large.csv | gpu where n > 997 and k != 'site 0' | gpu insert y { $in.x * 2 } | gpu select k y | gpu mean --by k
         => [[k y]; ['site 2' 16.5]]
         let some = gpu open large.csv | gpu where n == 999 | gpu insert i (0..<1250) | gpu reject note; [$some.shape ($some.preview | str ends-with '999, 9.25, 1, ...') ($some | gpu take [-1 0] | gpu download | get i)]
         => [[1250 4] true [1249 0]]
         gpu open large.csv | gpu where n != 0 | gpu insert q { $in.n // $in.n } | gpu length --by q
         => [[q length]; [1 1248750]]
         let t = gpu open large.csv | gpu insert q { $in.n // $in.n }; [($t | gpu get x | gpu sum) (try { $t | gpu get q | gpu sum } catch { $in.msg =~ zero })]
         => [5937500.0 true]
         let t = gpu open large.csv; [($t.k == 'site 1' | gpu sum) ($t.x | gpu sum --chunks 625000 | gpu download) ([($t.n | gpu sum --partial) ([1] | gpu sum --partial)] | gpu merge) ($t | gpu count).note]
         => [416250 [2968750.0 2968750.0] 624375001 1250000]
         let t = gpu open large.csv | gpu where n < 2; ($t | gpu select n x) * {n: 2, x: 4} | gpu save -f some.parquet; $t.x | gpu save -f some.npy; [(gpu open some.parquet | gpu sum) (gpu open some.npy).shape]
         => [{n: 2500, x: 7500.0} [2500]]
         gpu open large.csv | gpu where n < 0 | gpu insert y { $in.x | gpu exp } | gpu select k y | [($in | gpu sum -n) ($in | gpu sum --by k) ($in | gpu download)]
         => [{y: 0.0} [] []]",
    );
}

#[test]
fn operators_on_large_files_take_no_memory_of_their_own() {
    Shell::new().check(
        "0..<9000000 | gpu upload --dtype float64 | gpu save a.npy
         $env.NU_PLUGIN_GPU_MEMORY = '1MB'
         let apart = (gpu open a.npy) - (gpu open a.npy | gpu flip) | gpu abs
         $apart / 2 | gpu save half.npy
         [($apart | gpu max) (gpu open half.npy | gpu min) (gpu arrays | get memory | math sum) ($apart | gpu where $it < 2 | gpu download)
          ($apart * $apart + $apart * $apart | gpu cast float32 | gpu min)]
         => [8999999.0 0.5 0b [1.0 1.0] 2.0]",
    );
}

#[test]
fn a_deferred_operator_behaves_as_one_that_was_done_at_once() {
    Shell::new().check(
        "gpu full 1.5 2000000 | gpu save a.npy; let doubled = (gpu open a.npy) * 2; '' | save -f a.npy; $doubled | gpu sum
         => 6000000.0
         $env.NU_PLUGIN_GPU_MEMORY = '56MB'
         mut total: any = gpu full 0.0 2000000
         for step in 1..12 { let part = gpu full 1.0 2000000; let next: any = $total + $part; $part | gpu free; $total | gpu free; $total = $next }
         $total | gpu max
         => 12.0",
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

#[test]
fn files_that_each_have_a_column_of_their_own_cost_what_their_cells_do() {
    let shell = Shell::new();
    std::fs::create_dir(shell.path("sparse")).unwrap();
    (0..5000).for_each(|file| shell.write(&format!("sparse/{file}.csv"), format!("c{file}\n{}", "2\n".repeat(200))));
    shell.check_after(
        "ulimit -d 2097152",
        "let t = gpu open sparse; [$t.shape ($t | gpu sum | values | uniq) ($t | gpu summary | get missing | uniq)]
         => [[1000000 5000] [400] [999800]]",
    );
}
