//! Work that nobody waits for any more comes to an end.

use crate::shell::{Shell, nu};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// Only a bound on a hang. The work would run for hours.
const PATIENCE: Duration = Duration::from_secs(90);
const ENDLESS_SUM: &str = "$one | gpu broadcast 100000000000000 | gpu sum";

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "{what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// The fields of a process's `stat` from its state on, or nothing once it has ended.
fn stat(pid: &str) -> Option<Vec<String>> {
    let text = std::fs::read_to_string(Path::new("/proc").join(pid).join("stat")).ok()?;
    let fields: Vec<String> = text.rsplit(") ").next()?.split(' ').map(String::from).collect();
    (fields[0] != "Z").then_some(fields)
}

/// Starts a job, and once the plugin is busy with it, lets the shell go on to `then` or kills the shell.
fn check_plugin_ends(then: Option<&str>) {
    const USER_TICKS: usize = 11;
    let shell = Shell::new();
    let script = format!(
        "{}
         let one = [1.0] | gpu upload
         (plugin list --engine | where name == gpu).0.pid | save pid.new; mv pid.new pid
         let job = job spawn {{ {ENDLESS_SUM} }}
         while not ('busy' | path exists) {{ sleep 50ms }}
         {}
         sleep 1day",
        shell.preamble(),
        then.unwrap_or_default()
    );
    shell.write("script.nu", script);
    let mut command = Command::new(nu());
    command
        .args(["--no-config-file", "script.nu"])
        .current_dir(shell.path(""))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();

    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        wait_until("the plugin did not start", || shell.path("pid").exists());
        let pid = std::fs::read_to_string(shell.path("pid")).unwrap();
        let ticks = || stat(&pid).expect("the plugin ended too soon")[USER_TICKS].parse::<u64>().unwrap();
        let before = ticks();
        wait_until("the work did not start", || ticks() > before + 200);
        shell.write("busy", "");
        if then.is_none() {
            child.kill().unwrap();
        }
        wait_until("the plugin computes on", || stat(&pid).is_none());
    }));
    child.kill().and_then(|()| child.wait()).unwrap();
    if outcome.is_err() {
        // It would otherwise slow every later test.
        let pid = std::fs::read_to_string(shell.path("pid")).unwrap();
        Command::new("sh").args(["-c", "kill $0", &pid]).status().unwrap();
    }
    outcome.unwrap();
}

#[test]
fn the_plugin_ends_when_its_shell_is_killed_during_a_command() {
    check_plugin_ends(None);
}

#[test]
fn the_plugin_ends_when_it_is_stopped_during_a_command() {
    check_plugin_ends(Some("plugin stop gpu"));
}

#[test]
fn the_work_of_a_job_that_is_killed_ends() {
    // The shell stops a plugin only once it is idle and holds no array.
    check_plugin_ends(Some("job kill $job; $one | gpu free"));
}

#[test]
fn a_command_that_lasts_is_not_taken_for_an_abandoned_one() {
    // The shell is asked each second. The slow stream makes the work start later than that.
    Shell::new().check("1..3 | each { sleep 600ms; 1.5 } | gpu sum\n=> 4.5");
}

/// Each of these has the shell run a command without arguments. The last does because it takes over a second.
#[test]
fn questions_to_the_shell_leave_a_sourced_file_running() {
    let shell = Shell::new();
    shell.write(
        "sourced.nu",
        "[1 2] | gpu plot | ignore
         [[at]; [2000-01-01]] | gpu where at < (date now) | length | print
         ^sh -c 'echo n; sleep 1.2; seq 100000' | gpu open --format csv | gpu length | print",
    );
    assert_eq!(shell.run("source sourced.nu"), "1\n100000\n");
}
