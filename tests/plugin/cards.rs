//! Cards that reset, fill up or lack something, played by lavapipe under `tests/card/layer.c`.

use crate::shell::{ONLY_LAVAPIPE, Shell, project};

/// Checks pipelines on a card that these variables describe. In the shell, `peak` gives the most that it has held.
#[track_caller]
pub fn check_on_card(variables: &str, cases: &str) {
    let shell = Shell::new();
    shell.compile("tests/card/layer.c", "layer.so");
    std::fs::copy(project("tests/card/layer.json"), shell.path("layer.json")).unwrap();
    let setup = format!(
        "{ONLY_LAVAPIPE}
         export VK_LAYER_PATH=$PWD VK_INSTANCE_LAYERS=VK_LAYER_TEST_card CARD_FOLDER=$PWD {variables}"
    );
    shell.check_after(&setup, &cases.replace("(peak)", "(open --raw peak | into int | into filesize)"));
}

#[test]
fn a_reset_is_one_error_and_the_next_command_works() {
    let commands = [
        "[1 2] | gpu sum",
        "$held | gpu download",
        "$held * 2",
        "1..3000000 | gpu upload",
        // This one is reset while it is still being queued, and would otherwise run for hours.
        "$held | gpu broadcast 10000000000000 2 | gpu sum",
    ];
    let mut cases = String::new();
    for reset in ["reset-in-wait", "reset-in-submit"] {
        for command in commands {
            cases += &format!(
                "let held = [1 2] | gpu upload; touch {reset}; {command}
                 fails device was lost
                 [1 2] | gpu sum
                 => 3\n"
            );
        }
    }
    check_on_card("", &cases);
}

#[test]
fn the_arrays_of_a_lost_device_say_so_and_give_their_memory_back() {
    check_on_card(
        "CARD_MIB=256",
        "let held = [1 2] | gpu upload; touch reset-in-wait; try { [1] | gpu sum }; [1] | gpu sum; $held | gpu sum
         fails device was lost
         gpu full 1.0 20000000 | gpu save large.npy; let file = gpu open large.npy; $file | gpu sum
         touch reset-in-wait; try { [1] | gpu sum }
         gpu open large.npy | gpu upload | gpu sum
         => 20000000.0
         # The array that the hung work was reading, and that a variable still holds.
         let held = gpu open large.npy | gpu upload; touch reset-in-wait; try { $held | gpu sum }
         gpu open large.npy | gpu upload | gpu sum
         => 20000000.0
         1..30 | each { touch reset-in-wait; try { [1] | gpu sum }; [1 2] | gpu sum } | uniq
         => [3]
         touch reset-in-wait
         1..16 | par-each --threads 8 {|n| try { 1..1000000 | gpu sum } catch {|e| $e.msg =~ 'device was lost' } } | where $it not-in [500000500000 true]
         => []
         [1 2] | gpu sum
         => 3",
    );
}

#[test]
fn a_file_system_that_cannot_fill_a_cards_memory_is_read_in_stages() {
    check_on_card(
        "LD_PRELOAD=$PWD/layer.so",
        "1..3000000 | gpu save a.npy; touch calls; let x = gpu open a.npy | gpu upload
         [($x | gpu compare (1..3000000 | gpu upload)).ok ('refused read' in (open --raw calls | lines))]
         => [true true]",
    );
}

#[test]
fn a_dispatch_that_never_ran_is_an_error() {
    check_on_card(
        "",
        "let held = [1 2] | gpu upload; touch drop-dispatch; $held | gpu sum
         fails reported work as finished
         let held = [1 2] | gpu upload; touch drop-dispatch; try { $held * 2 }; $held | gpu sum
         => 3",
    );
}

/// Lists what a closure asks of the driver.
const CALLS: &str = "def calls [work] { touch calls; do $work; let made = open --raw calls | lines; rm calls; $made }";

#[test]
fn a_warm_call_submits_once_and_makes_no_buffer() {
    let calls = [
        ("2", "sum"),
        ("5000", "max"),
        ("16777216", "sum"),
        ("16384 1024", "sum --axis 1"),
        ("16384 1024", "mean --axis 1"),
        ("16384 1024", "max --axis 1"),
        ("16384 1024", "sum --axis 0"),
        ("1024 512", "sum --axis 0"),
        // Its slots are too large to count as small.
        ("300 8192", "sum --axis 0"),
    ];
    let case = |(shape, command): (&str, &str)| {
        format!(
            "{CALLS}; let x = gpu full 1.5 {shape} --dtype f32; let work = {{ $x | gpu {command} }}
             do $work | if ($in | describe) != float {{ gpu free }}
             calls $work | where $it in [buffer submission]
             => [submission]\n"
        )
    };
    for kind in ["", "CARD_IS_INTEGRATED=1"] {
        check_on_card(kind, &calls.map(case).concat());
    }
}

#[test]
fn a_small_matrix_is_spread_over_a_card() {
    let case = |axis: usize| {
        format!(
            "{CALLS}; let x = gpu full 1.5 1024 512 --dtype f32
             (calls {{ $x | gpu sum --axis {axis} }} | parse 'dispatch {{workgroups}}' | get workgroups | into int | math max) >= 64
             => true\n"
        )
    };
    check_on_card("", &[0, 1].map(case).concat());
}

#[test]
fn a_file_is_folded_only_if_the_card_has_no_room_and_was_not_named() {
    check_on_card(
        "CARD_MIB=256",
        &format!(
            "{CALLS}
             [0.5] | gpu upload | gpu broadcast 40000000 | gpu save large.npy; 1..5000 | gpu save small.npy
             [{{ gpu open large.npy | gpu sum }} {{ gpu open large.npy | gpu sum --device discrete }} {{ gpu open small.npy | gpu sum }}]
             | each {{|work| calls $work | any {{ $in starts-with dispatch }} }}
             => [false true true]"
        ),
    );
}

/// Ten tensors of 32 MiB, of which tensor `n` holds only `n`.
const CHECKPOINT: &str = "
    0..9 | each {|n| {$'t($n)': ([$n] | gpu upload --dtype f32 | gpu broadcast 8388608)} } | into record | gpu save --force model.safetensors
    let tensors = gpu open model.safetensors
    let means = $tensors | each { $in.array | gpu mean }";

#[test]
fn cached_files_give_way() {
    for driver in ["", "CARD_OVERSUBSCRIBES=1"] {
        check_on_card(
            &format!("CARD_MIB=256 {driver}"),
            &format!(
                "{CHECKPOINT}
                 let cached = gpu arrays | last 10 | each {{ $in.memory > 0b }}
                 [$means ([1 2] | gpu sum) $cached.0 $cached.9 ($tensors.0.array | gpu max) (gpu full 1.0 20000000 | gpu sum)]
                 => [[0.0 1.0 2.0 3.0 4.0 5.0 6.0 7.0 8.0 9.0] 3 false true 0.0 20000000.0]
                 (peak) > 128MiB and (peak) <= 256MiB
                 => true"
            ),
        );
    }
}

#[test]
fn commands_that_run_at_once_share_a_card_that_is_nearly_full() {
    check_on_card(
        "CARD_MIB=256",
        &format!(
            "[1.0] | gpu upload | gpu broadcast 20000000 | gpu save large.npy; let file = gpu open large.npy
             1..5 | each {{ $file | gpu sum; 1..4 | par-each --threads 4 {{ 1..3000000 | gpu upload | gpu free; true }} }} | flatten | length
             => 20
             {CHECKPOINT}
             let filler = gpu full 1.0 22000000
             $tensors | par-each --keep-order --threads 10 {{|row| ($row.array | gpu dot $row.array) / 8388608 }}
             => [0.0 1.0 4.0 9.0 16.0 25.0 36.0 49.0 64.0 81.0]"
        ),
    );
}

#[test]
fn small_commands_work_again_after_another_program_has_filled_the_card() {
    check_on_card(
        "",
        "let held = [1 2] | gpu upload; touch full; try { gpu full 1.0 10000000 } catch { rm full }; $held | gpu sum
         => 3
         touch full; gpu full 1.0 10000000
         fails out of device memory
         # Arrays take up the pages that the plugin already has. Then not even a small result finds room.
         let held = 1..1000 | gpu upload
         let filling = [100000 1000 1] | each {|len| 1..3000 | each { try { gpu full 1.0 $len } catch { 'full' } } | take until { ($in | describe) == string } }
         let errors = 1..999 | each {|n| try { $held | gpu slice 0..$n | gpu cumsum } catch {|e| $e.msg } } | where ($it | describe) == string
         rm full
         let sums = 1..999 | each {|n| ($held | gpu slice 0..$n | gpu sum) == ($n + 1) * ($n + 2) // 2 }
         [($errors | each { $in =~ 'out of device memory' } | uniq) ($sums | uniq)]
         => [[true] [true]]",
    );
}

#[test]
fn a_driver_that_never_refuses_is_not_given_more_than_the_card_has() {
    check_on_card(
        "CARD_MIB=256 CARD_OVERSUBSCRIBES=1",
        "[0.5] | gpu upload | gpu broadcast 40000000 | gpu save large.npy; gpu open large.npy | gpu sum
         => 20000000.0
         gpu open large.npy | gpu upload
         fails out of device memory
         (peak) < 64MiB
         => true",
    );
}

#[test]
fn the_drivers_own_budget_is_heeded() {
    check_on_card(
        "CARD_MIB=256 CARD_OVERSUBSCRIBES=1 CARD_HAS_BUDGET=1",
        "[0.5] | gpu upload | gpu broadcast 12000000 | gpu save large.npy
         touch crowded; [(gpu open large.npy | gpu sum) ((peak) <= 64MiB)]
         => [6000000.0 true]
         rm crowded; [(gpu open large.npy | gpu sum) ((peak) > 96MB)]
         => [6000000.0 true]",
    );
}

#[test]
fn the_tables_of_transforms_are_counted_and_give_way() {
    check_on_card(
        "CARD_MIB=256 CARD_OVERSUBSCRIBES=1",
        "[2097152 2073600 2000000 1990656 1966080 1944000] | each {|len| gpu full 1.0 $len --dtype c64 | gpu fft | gpu slice 0 | get re } | length
         => 6
         gpu full 1.0 22000000 | gpu sum
         => 22000000.0
         (peak) <= 256MiB
         => true",
    );
}

#[test]
fn a_driver_that_is_not_conformant_is_listed_and_works() {
    check_on_card(
        "CARD_NONCONFORMANT=1",
        "[(gpu devices | select id default conformant) ([1 2] | gpu sum)]
         => [[[id default conformant]; ['discrete:0' true false]] 3]",
    );
}

#[test]
fn a_device_that_lacks_a_limit_says_so() {
    check_on_card(
        "CARD_BINDINGS=8",
        "gpu devices | select default problem
         => [[default problem]; [false 'it allows 8 storage buffers in a kernel, and 10 are needed']]
         [1 2] | gpu sum
         fails discrete:0; 8 storage buffers
         gpu doctor | get ok
         => [false]",
    );
}
