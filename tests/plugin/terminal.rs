//! An interactive shell in tmux: the progress bar, Ctrl-C, and text that fits a narrow window.

use crate::shell::{Shell, nu, output_of};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// Only a bound on a hang. Each interrupted command would run for far longer.
const PATIENCE: Duration = Duration::from_secs(90);

struct Terminal(Shell);

impl Terminal {
    /// Its plugin holds an array, as `$held`.
    fn new() -> Self {
        let terminal = Self(Shell::new());
        let start = format!("{}; let held = [1 2] | gpu upload; $env.PROMPT_COMMAND = 'ready'", terminal.0.preamble());
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            "150",
            &nu(),
            "--no-config-file",
            "--no-history",
            "--execute",
            &start,
        ]);
        terminal.wait_for("ready");
        terminal
    }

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
    fn wait_until(&self, awaited: &str, holds: impl Fn(&str) -> bool) {
        let started = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if holds(&screen) {
                return;
            }
            assert!(started.elapsed() < PATIENCE, "no `{awaited}` in:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        self.wait_until(text, |screen| screen.contains(text));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn ctrl_c_stops_long_work_and_leaves_other_arrays_whole() {
    let terminal = Terminal::new();
    // A terabyte of zeros that takes no disk.
    std::fs::File::create(terminal.0.path("sparse.bin")).unwrap().set_len(1 << 40).unwrap();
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

#[test]
fn ctrl_c_stops_printing_a_filter_that_no_row_passes_and_leaves_its_handle() {
    let terminal = Terminal::new();
    crate::streamed::write_large(&terminal.0);
    terminal.enter("let all = gpu open (1..10000 | each { 'large.csv' }); let none = $all | gpu where n < 0; $none");
    terminal.wait_for("% ");
    terminal.tmux(&["send-keys", "C-c"]);
    terminal.wait_for("nterrupted");
    terminal.enter("clear; print ($none.columns | str join +); $all");
    terminal.wait_for("k+n+x+note");
    terminal.wait_for("? rows × 4 columns");
}

#[test]
fn handles_and_plots_fit_a_window_of_20_columns() {
    let terminal = Terminal::new();
    terminal.tmux(&["resize-window", "-x", "20", "-y", "24"]);
    terminal.0.write(
        "narrow.nu",
        "[([[city units amount_due]; [東京 3 1.5]] | gpu upload) ((1..10000 | gpu upload --shape [100 100]) / 7) (1..9 | gpu plot)]
         | each { table | ansi strip | str replace --regex ' on [a-z]+:0' ' on' } | to json | save narrow.json; print drawn",
    );
    terminal.enter("source narrow.nu");
    terminal.wait_for("drawn");
    let texts: [String; 3] = serde_json::from_slice(&std::fs::read(terminal.0.path("narrow.json")).unwrap()).unwrap();
    let [table, matrix, plot] = texts.each_ref().map(|text| Vec::from_iter(text.lines()));
    assert_eq!(table[..5], ["city  units", "text  int64", "────  ─────", "東京      3", "1 more column: amou…"]);
    assert_eq!([matrix[0], matrix[6]], ["[[0.142857 ...]", " [ 1414.43 ...]]"]);
    assert_eq!((plot.len(), plot[14].chars().count()), (16, 20));
    assert!(texts.iter().flat_map(|text| text.lines()).all(|line| line.chars().count() <= 20), "{texts:?}");
    assert!(texts[..2].iter().all(|text| text.contains("`gpu download`")), "{texts:?}");
}

/// The descriptors of a process for the files that lie, or lay, in a folder.
fn descriptors_in(pid: &str, folder: &Path) -> Vec<PathBuf> {
    let all = std::fs::read_dir(Path::new("/proc").join(pid).join("fd")).into_iter().flatten().flatten();
    all.map(|entry| entry.path()).filter(|link| link.read_link().is_ok_and(|file| file.starts_with(folder))).collect()
}

#[test]
fn piped_input_is_kept_in_a_private_file_that_goes_with_an_error_ctrl_c_or_a_kill() {
    let terminal = Terminal::new();
    let folder = terminal.0.path("spool");
    std::fs::create_dir(&folder).unwrap();
    terminal.enter("$env.TMPDIR = 'spool'; (plugin list --engine | where name == gpu).0.pid | save pid");
    terminal.enter(r#""a,b\n1\n" | gpu open --format csv"#);
    terminal.wait_for("the header has 2");
    let pid = std::fs::read_to_string(terminal.0.path("pid")).unwrap();
    let files = || descriptors_in(&pid, &folder);
    assert!(files().is_empty(), "an error has left its file open");

    let start_endless_pipe = || {
        terminal.enter("1.. | each { sleep 10ms; 'word' } | to text | gpu open --format csv");
        let is_private = |file: &PathBuf| file.metadata().is_ok_and(|own| own.mode() & 0o77 == 0 && own.nlink() == 0);
        terminal.wait_until("private file", |_| files().first().is_some_and(is_private));
    };
    start_endless_pipe();
    terminal.tmux(&["send-keys", "C-c"]);
    terminal.wait_for("nterrupted");
    terminal.enter("print $'it still gives ($held | gpu sum)'");
    terminal.wait_for("it still gives 3");
    assert!(files().is_empty(), "Ctrl-C has left its file open");

    start_endless_pipe();
    output_of(Command::new("sh").args(["-c", "kill -KILL $0", &pid]));
    terminal.wait_until("end of the plugin", |_| files().is_empty());
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}
