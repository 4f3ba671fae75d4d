//! Faults give an error, and cost nothing that was held.

use crate::shell::{NO_DRIVER, ONLY_LAVAPIPE, Shell, plugin};

/// 2 GiB of data and a minute of processor time.
pub const CAPS: &str = "ulimit -d 2097152; ulimit -t 60";

#[test]
fn handles_outlive_idleness_but_not_freeing_or_the_plugin() {
    Shell::new().check(
        "$env.config.plugin_gc.default.stop_after = 100ms; let held = [1 2] | gpu upload; sleep 11sec; $held | gpu sum
         => 3
         let held = [1 2] | gpu upload; $held | gpu free; $held | gpu sum
         fails freed
         let held = [1 2] | gpu upload; let view = $held | gpu flip; $held | gpu free; $view | gpu download
         => [2 1]
         let held = [1 2] | gpu upload; plugin stop gpu; let others = 1..5 | each { gpu upload }; $held | gpu sum
         fails plugin stopped
         sleep 500ms; let held = 1..1000 | gpu upload --dtype f32; sleep 500ms; gpu arrays | select shape memory
         => [[shape memory]; [[1000] 4000b]]",
    );
}

#[test]
fn ten_thousand_uploads_keep_nothing() {
    // Had the arrays stayed, they would need 5 GB.
    Shell::new().check_after(
        "ulimit -d 2097152",
        "$env.NU_PLUGIN_GPU_MEMORY = 256mb; 1..65536 | gpu save half-a-megabyte.npy
         for round in 1..10000 { gpu open half-a-megabyte.npy | gpu upload | ignore }
         sleep 1sec; gpu arrays
         => []",
    );
}

#[test]
fn sixteen_commands_at_once() {
    Shell::new().check(
        "let shared = 1..100000 | gpu upload
         1..64 | par-each --keep-order --threads 16 {|n| ($shared * $n | gpu sum) == 5000050000 * $n and (1..$n | gpu max) == $n } | uniq
         => [true]",
    );
}

#[test]
fn a_full_disk_leaves_the_old_file_whole() {
    // A limit on file size fails a write as a full disk does, and needs no mount. It must leave room for
    // lavapipe's memory, which is a file too.
    Shell::new().check_after(
        "trap '' XFSZ; ulimit -f 400000",
        "[1 2] | gpu save kept.npy; 1..100000000 | gpu save --force kept.npy
         fails kept.npy; File too large
         [(gpu open kept.npy | gpu sum) (glob .gpu-save-*)]
         => [3 []]",
    );
}

#[test]
fn a_file_that_cannot_be_written_is_refused_before_the_work() {
    Shell::new().check_after(
        CAPS,
        "[1] | gpu upload | gpu broadcast 100000000000000 | gpu save vast.npy
         fails vast.npy; disk space
         {a: ([1] | gpu upload | gpu broadcast 100000000000000)} | gpu save vast.safetensors
         fails vast.safetensors; disk space
         [1 2] | gpu save guarded.npy; ^chmod a-w guarded.npy; [5] | gpu save --force guarded.npy
         fails guarded.npy; read-only
         [(gpu open guarded.npy | gpu sum) (glob '{.gpu-save-*,vast.*}')]
         => [3 []]",
    );
}

#[test]
fn too_large_a_plain_result_is_refused_before_the_work() {
    // Under this limit any result that was begun would be out of memory instead.
    let commands = [
        "0..200000000 | gpu abs",
        "0..200000000 | gpu sqrt",
        "0..200000000 | gpu cast float32",
        "0..200000000 | gpu contiguous",
        "0..200000000 | gpu sum --chunks 2",
        "0..200000000 | gpu mean --axis []",
        "0..200000000 | gpu dot 2 --axis []",
        "0.0..0.5..4e7 | gpu abs",
        "0.0..0.5..4e7 | gpu flip",
        "1..20000 | each { [$in] } | gpu matmul [(1..20000 | each { $in })]",
        "[1.5] | gpu upload | gpu broadcast 30000000 2 | gpu summary --axis 1",
    ];
    let cases = commands.map(|command| format!("$env.NU_PLUGIN_GPU_MEMORY = 1mb; {command}\nfails 10 million\n"));
    let wrong_shape =
        "$env.NU_PLUGIN_GPU_MEMORY = 1mb; 0..200000000 | gpu upload --dtype f32 --shape [7]\nfails shape [7]";
    Shell::new().check_after(CAPS, &(cases.concat() + wrong_shape));
}

#[test]
fn a_cached_input_gives_way_to_its_result() {
    Shell::new().check(
        "[7999b 8000b 8016b 8100b] | each {|limit| with-env {NU_PLUGIN_GPU_MEMORY: $limit} { 1..1000 | gpu sum } } | uniq
         => [500500]
         [8000b 8800b 16000b] | each {|limit| with-env {NU_PLUGIN_GPU_MEMORY: $limit} { 1..1000 | gpu sum --chunks 10 | math sum } } | uniq
         => [500500]
         1..1000 | gpu save a.npy; $env.NU_PLUGIN_GPU_MEMORY = 12kB; let file = gpu open a.npy; $file | gpu arg-max; $file | gpu abs | gpu sum
         => 500500
         ['4GB' '1.5 mib' '4000'] | each {|limit| with-env {NU_PLUGIN_GPU_MEMORY: $limit} { [1 2] | gpu sum } }
         => [3 3 3]
         with-env {NU_PLUGIN_GPU_MEMORY: '1kB'} { 1..1000 | gpu upload }
         fails out of device memory; 8000 bytes
         with-env {NU_PLUGIN_GPU_MEMORY: plenty} { [1 2] | gpu sum }
         fails NU_PLUGIN_GPU_MEMORY; filesize",
    );
}

#[test]
fn the_tables_of_groups_are_counted() {
    // The file and the table's columns fit the limit together. With the table of its groups they do not, so the file goes.
    Shell::new().check(
        "$env.NU_PLUGIN_GPU_MEMORY = 105kB; 1..2000 | gpu save a.npy
         let table = 1..5000 | each {|n| {k: ($n mod 7), v: $n} } | gpu upload
         let file = gpu open a.npy; $file | gpu arg-max; let before = gpu arrays | last | get memory
         $table | gpu max --by k | ignore
         [$before (gpu arrays | last | get memory)]
         => [16000b 0b]",
    );
}

#[test]
fn limits_are_refused_within_a_cap_on_memory_and_time() {
    Shell::new().check_after(
        CAPS,
        "1..64 | reduce --fold 7 {|_, inner| [$inner] } | gpu sum
         => 7
         1..65 | reduce --fold 7 {|_, inner| [$inner] } | gpu sum
         fails nested; 64
         [1] | gpu reshape ...(1..65 | each { 1 })
         fails 65 axes; 64
         [1] | gpu upload | gpu broadcast 100000000 100000000
         fails too large; 2^48
         0..9223372036854775807 | gpu sum
         fails too large
         0.0..0.001..1e12 | gpu sum
         fails too large
         [1 2] | gpu is-in 0..4000000000
         fails 4000000001 numbers to look for; the limit is
         5.. | gpu upload
         fails range; bound
         [1] | gpu upload | gpu broadcast 10000001 | gpu download
         fails gpu save; --force
         [] | gpu upload --shape [1000000000000 0] | gpu download --force
         fails memory
         with-env {NU_PLUGIN_GPU_MEMORY: 1gb} { gpu full 1.0 1000000 1000000 }
         fails out of device memory",
    );
}

#[test]
fn the_limit_of_a_cgroup_below_the_root_is_heeded() {
    let shell = Shell::new();
    shell.compile("tests/cgroup/elsewhere.c", "elsewhere.so");
    // As under Slurm, the limit is the job's, and the process is in a step of that.
    std::fs::create_dir_all(shell.path("job/step")).unwrap();
    shell.write("own", "0::/job/step\n");
    for (cgroup, limit) in [("job", "1000000000"), ("job/step", "max")] {
        for (name, text) in [("max", limit), ("current", "800000000"), ("stat", "anon 800000000")] {
            shell.write(&format!("{cgroup}/memory.{name}"), format!("{text}\n"));
        }
    }
    shell.check_after(
        &format!("{ONLY_LAVAPIPE}; export LD_PRELOAD=$PWD/elsewhere.so CGROUP_FOLDER=$PWD"),
        "gpu full 1.0 30000000 | gpu sum
         fails out of; memory
         'max' | save --raw --force job/memory.max; gpu full 1.0 30000000 | gpu sum
         => 30000000.0",
    );
}

#[test]
fn without_vulkan_the_processor_does_what_it_covers_and_the_rest_says_what_to_install() {
    Shell::new().check_after(
        NO_DRIVER,
        "[([1e16 1.0 -1e16] | gpu sum) (1..4 | gpu stddev --sample) ([[1 2] [3 4]] | gpu max --axis 0) ([3 9 4] | gpu where $it > 3)]
         => [1.0 1.2909944487358056 [3 4] [9 4]]
         [[k v]; [a 1] [b 5] [a 2]] | gpu insert w {|row| $row.v * 2 } | gpu mean --by k
         => [[k v w]; [a 1.5 3.0] [b 5.0 10.0]]
         [[a b]; [1 2.0] [3 8.0]] | gpu save t.parquet; gpu open t.parquet | [($in | gpu covariance).0.b ($in | gpu sum --all) ($in | gpu summary).max]
         => [3.0 14.0 [3 8.0]]
         [[1e16 1.0] [-1e16]] | each { gpu sum --partial } | gpu merge
         => 1.0
         [1 2] | gpu save a.npy; gpu open a.npy | gpu mean
         => 1.5
         [1] | gpu median
         fails no Vulkan device; mesa-vulkan-drivers
         [1] | gpu upload
         fails no Vulkan device; mesa-vulkan-drivers
         [1] | gpu sum --device software
         fails no Vulkan device; mesa-vulkan-drivers",
    );
}

#[test]
fn the_shell_picks_a_backend_at_each_call() {
    Shell::new().check_after(
        ONLY_LAVAPIPE,
        "gpu devices | [($in | columns | last) ($in.backend | uniq)]
         => [backend [vulkan]]
         with-env {NU_PLUGIN_GPU_BACKEND: GL} { [(gpu devices | get backend) ([1e16 1.0 -1e16] | gpu sum)] }
         => [[gl] 1.0]
         let here = [1] | gpu upload; with-env {NU_PLUGIN_GPU_BACKEND: gl} { [1] | gpu upload | gpu dot $here }
         fails of vulkan; of gl
         with-env {NU_PLUGIN_GPU_BACKEND: metal} { [1] | gpu sum }
         fails NU_PLUGIN_GPU_BACKEND picks metal; only macOS
         with-env {NU_PLUGIN_GPU_BACKEND: cuda} { gpu devices }
         fails vulkan, metal, dx12, gl, not `cuda`",
    );
}

#[test]
fn the_driver_prints_nothing_without_a_runtime_folder() {
    assert_eq!(Shell::new().run_after("unset XDG_RUNTIME_DIR; exec 2>&1", "[1 2] | gpu sum | print"), "3\n");
}

#[test]
fn a_cubecl_toml_changes_nothing_and_nothing_is_written() {
    let shell = Shell::new();
    shell.write(
        "cubecl.toml",
        "[compilation]\ncache = 'local'\n[compilation.logger]\nlevel = 'full'\nstdout = true\nfile = 'cubecl.log'\n",
    );
    // A plugin starts in the folder of its binary. The driver's own cache of shaders is not ours.
    let folder = shell.path("below");
    std::fs::create_dir(&folder).unwrap();
    std::fs::copy(plugin(), folder.join("nu_plugin_gpu")).unwrap();
    shell.check_after(
        "export HOME=$PWD/below XDG_CACHE_HOME=$PWD/below MESA_SHADER_CACHE_DISABLE=true",
        "let before = glob --no-dir **/* | sort
         let printed = ^$nu.current-exe --no-config-file --plugins below/nu_plugin_gpu --commands '[1.5 2] | gpu sum'
         [$printed (glob --no-dir **/* | where $it not-in $before)]
         => ['3.5' []]",
    );
}
