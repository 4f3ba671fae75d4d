//! Faults give an error, and cost nothing that was held.

use crate::shell::Shell;

/// 2 GiB of data and a minute of processor time.
pub const CAPS: &str = "ulimit -d 2097152; ulimit -t 60";

#[test]
fn a_failure_of_the_device_or_the_plugin_leaves_other_arrays_whole() {
    let faults = [
        ("memory", "out of device memory"),
        ("kernel", "failed to compile; shared memory"),
        ("dispatch", "0 of 1 dispatches"),
        ("panic", "a panic"),
    ];
    let cases = faults.map(|(fault, words)| {
        let failing = format!("with-env {{NU_PLUGIN_GPU_FAULT: {fault}}} {{ $held | gpu sum }}");
        format!("let held = [1 2] | gpu upload; {failing}\nfails {words}\nlet held = [1 2] | gpu upload; try {{ {failing} }}; $held | gpu sum\n=> 3\n")
    });
    Shell::new().check(&cases.concat());
}

#[test]
fn the_arrays_of_a_lost_device_say_so_and_new_ones_work() {
    Shell::new().check(
        "with-env {NU_PLUGIN_GPU_FAULT: device} { [1 2] | gpu sum }
         fails device was lost
         let held = [1 2] | gpu upload; try { with-env {NU_PLUGIN_GPU_FAULT: device} { [1] | gpu sum } }; $held | gpu sum
         fails device was lost
         [1 2] | gpu sum
         => 3",
    );
}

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
fn without_vulkan_the_error_says_what_to_install() {
    Shell::new().check_after(
        "export VK_ICD_FILENAMES=/absent.json VK_DRIVER_FILES=/absent.json",
        "[1] | gpu sum\nfails no Vulkan device; mesa-vulkan-drivers",
    );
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
    std::fs::copy(env!("CARGO_BIN_EXE_nu_plugin_gpu"), folder.join("nu_plugin_gpu")).unwrap();
    shell.check_after(
        "export HOME=$PWD/below XDG_CACHE_HOME=$PWD/below MESA_SHADER_CACHE_DISABLE=true",
        "let before = glob --no-dir **/* | sort
         let printed = ^$nu.current-exe --no-config-file --plugins below/nu_plugin_gpu --commands '[1.5 2] | gpu sum'
         [$printed (glob --no-dir **/* | where $it not-in $before)]
         => ['3.5' []]",
    );
}
