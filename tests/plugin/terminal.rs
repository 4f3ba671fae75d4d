//! An interactive shell in tmux: the progress bar, and Ctrl-C.

use crate::shell::{Shell, nu, output_of};
use std::process::Command;
use std::time::{Duration, Instant};

/// Only a bound on a hang. Each interrupted command would run for far longer.
const PATIENCE: Duration = Duration::from_secs(90);

struct Terminal(Shell);

impl Terminal {
    fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        output_of(
            tmux.args(["-f", "/dev/null", "-S"]).arg(self.0.path("tmux")).args(arguments).current_dir(self.0.path("")),
        )
    }

    fn enter(&self, line: &str) {
        self.tmux(&["send-keys", line, "Enter"]);
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        let started = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if screen.contains(text) {
                return;
            }
            assert!(started.elapsed() < PATIENCE, "no `{text}` in:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn ctrl_c_stops_long_work_and_leaves_other_arrays_whole() {
    let terminal = Terminal(Shell::new());
    // A terabyte of zeros that takes no disk.
    std::fs::File::create(terminal.0.path("sparse.bin")).unwrap().set_len(1 << 40).unwrap();
    let start = format!("{}; let held = [1 2] | gpu upload; $env.PROMPT_COMMAND = 'ready'", terminal.0.preamble());
    terminal.tmux(&["new-session", "-d", "-x", "150", &nu(), "--no-config-file", "--no-history", "--execute", &start]);
    terminal.wait_for("ready");
    let commands = [
        ("[1.0] | gpu upload | gpu broadcast 100000000000000 | gpu sum", "% "),
        // It is folded on any device, because none has room for it.
        ("gpu open sparse.bin --dtype float32 | gpu sum", "% "),
        ("gpu open sparse.bin --dtype float32 | gpu sum --device (gpu devices).0.id", "% "),
        ("1.. | each { if $in == 1000 { print ('flow' + 'ing') }; 1.5 } | gpu upload", "flowing"),
    ];
    for (round, (command, sign_of_work)) in commands.into_iter().enumerate() {
        terminal.enter(command);
        terminal.wait_for(sign_of_work);
        terminal.tmux(&["send-keys", "C-c"]);
        terminal.wait_for("nterrupted");
        terminal.enter(&format!("clear; print $'round {round} gives ($held | gpu sum)'"));
        terminal.wait_for(&format!("round {round} gives 3"));
    }
}
