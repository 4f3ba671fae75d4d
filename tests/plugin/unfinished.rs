//! Work that a driver cuts short or leaves out, and reports as finished, gives an error. The next call works.

use crate::cards::check_on_card;

/// Two inputs, so that the answer of the call before is a wrong one. `outcome` gives a call's answer, or else `refused`.
const INPUTS: &str = "
    let inputs = [1 3] | each {|first| $first..($first + 39999) | gpu upload --dtype f64 }
    def outcome [work input] {
        try { do $work $input } catch {|e| if $e.msg =~ 'reported work as finished' { 'refused' } else { $e.msg } }
    }";

/// A pipeline, and its answer for the second input.
type Call = (&'static str, &'static str);

const CALLS: [Call; 12] = [
    ("$x | gpu sum", "800100000.0"),
    ("$x | gpu reshape 100 400 | gpu sum --axis 1 | gpu slice 99 | gpu sum", "15921000.0"),
    ("$x | gpu reshape 400 100 | gpu max --axis 0 | gpu sum", "3995250.0"),
    ("$x | gpu median", "20002.5"),
    ("$x | gpu top 2 | gpu download", "[40002.0 40001.0]"),
    ("$x | gpu histogram --bins 2 | get count", "[20000 20000]"),
    ("$x | gpu cumsum | gpu max", "800100000.0"),
    ("$x | gpu mean --window 3 | gpu max", "40001.0"),
    ("$x | gpu min --window 3 | gpu max", "40000.0"),
    ("$x | gpu compare ($x | gpu flip) | get max_abs", "39999.0"),
    ("$x * 2 | gpu download | last", "80004.0"),
    ("$x > 100 | gpu sum", "39902"),
];

/// These have no dispatch to cut.
const TRANSFERS: [Call; 3] = [
    ("$x | gpu download | last", "40002.0"),
    ("$x | gpu slice 0..1 | gpu download | gpu upload | gpu download", "[3.0 4.0]"),
    ("$x | gpu download | gpu upload | gpu download | last", "40002.0"),
];

fn each_case([cut, ignore]: [&str; 2], case: impl Fn(&str, Call) -> String) -> String {
    let of_kernels = CALLS.iter().flat_map(|&call| [case(cut, call), case(ignore, call)]);
    of_kernels.chain(TRANSFERS.map(|call| case(ignore, call))).collect()
}

#[test]
fn while_work_is_lost_every_call_fails() {
    let case = |fault: &str, (call, answer): Call| {
        format!(
            "{INPUTS}; let work = {{|x| {call} }}
             do $work $inputs.0; touch {fault}; let during = [(outcome $work $inputs.1) (outcome $work $inputs.1)]; rm {fault}
             [...$during (outcome $work $inputs.1)]
             => [refused refused {answer}]\n"
        )
    };
    check_on_card("", &each_case(["cut", "ignore"], case));
}

/// It loses the first step of a kind in a call, then the second, and so on until the call has no more. Losing
/// one may do no harm, as when wgpu clears a new buffer that is then overwritten.
fn losing_each_step(fault: &str, (call, answer): Call) -> String {
    format!(
        "{INPUTS}; let work = {{|x| {call} }}
         0.. | each {{|others|
             do $work $inputs.0; do $work $inputs.0; $others | save --force {fault}
             let during = outcome $work $inputs.1; let was_lost = not ('{fault}' | path exists); rm --force {fault}
             {{was_lost: $was_lost, outcomes: [$during (outcome $work $inputs.1)]}}
         }} | take while {{ $in.was_lost }} | get outcomes | uniq | where $it != [{answer} {answer}]
         => [[refused {answer}]]\n"
    )
}

#[test]
fn the_loss_of_any_one_dispatch_or_submission_is_noticed() {
    check_on_card("", &each_case(["cut-one", "ignore-one"], losing_each_step));
}

/// A sum into slots that were not cleared would be that of both inputs.
#[test]
fn the_loss_of_a_clear_or_a_copy_beside_kernels_that_ran_is_noticed() {
    let cases = CALLS.into_iter().chain(TRANSFERS).map(|call| losing_each_step("drop-copies", call));
    check_on_card("", &String::from_iter(cases));
}

#[test]
fn a_first_call_that_is_lost_leaves_nothing_behind() {
    let cases = format!(
        "{INPUTS}; touch ignore; let during = outcome {{|x| $x | gpu sum }} $inputs.1; rm ignore
         [$during ($inputs.1 | gpu sum)]
         => [refused 800100000.0]"
    );
    check_on_card("", &cases);
}

/// A submission carries the work of every thread, whichever of them made it.
#[test]
fn calls_that_run_at_once_give_the_answer_or_an_error() {
    let cases = format!(
        "{INPUTS}
         let calls = [{{|x| $x | gpu sum }} {{|x| $x | gpu cumsum | gpu max }} {{|x| ($x | gpu median) * 40000 }}]
         let outcomes = 0..239 | par-each --threads 6 {{|turn|
             if $turn mod 20 == 5 {{ touch ([ignore-one cut-one] | get ($turn // 20 mod 2)) }}
             outcome ($calls | get ($turn mod 3)) $inputs.1
         }}
         rm --force ignore-one cut-one
         [($outcomes | uniq | sort-by {{ describe }}) ($inputs.1 | gpu sum)]
         => [[800100000.0 refused] 800100000.0]"
    );
    check_on_card("", &cases);
}
