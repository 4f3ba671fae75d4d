//! A shell in a folder of its own, and pipelines with the answers that they must give.

use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// On another machine, the environment says where the project's files are, and the plugin.
pub const NO_DRIVER: &str = "export VK_ICD_FILENAMES=/absent.json VK_DRIVER_FILES=/absent.json";

pub fn project(path: &str) -> PathBuf {
    Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into())).join(path)
}

pub fn plugin() -> String {
    std::env::var("PLUGIN").unwrap_or(env!("CARGO_BIN_EXE_nu_plugin_gpu").into())
}

/// Lines of `sh` that leave the system's lavapipe as the only device, and name none.
pub const ONLY_LAVAPIPE: &str = "unset VK_DRIVER_FILES NU_PLUGIN_GPU_DEVICE
    export VK_ICD_FILENAMES=$(ls /usr/share/vulkan/icd.d/lvp_icd*.json | grep -v i686 | head -n 1)";

pub fn nu() -> String {
    std::env::var("NU").unwrap_or("nu".into())
}

/// Standard output. The command must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; scripts/test installs what the tests need"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub struct Shell {
    folder: TempDir,
}

impl Shell {
    pub fn new() -> Self {
        let shell = Self { folder: TempDir::new().unwrap() };
        let plugin = plugin();
        let add = format!("plugin add --plugin-config '{}' '{plugin}'", shell.path(".plugins.msgpackz").display());
        output_of(Command::new(nu()).args(["--no-config-file", "--commands", &add]));
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    /// Copies the files of one of the project's folders into one of its own.
    pub fn copy_all(&self, from: &str, to: &str) {
        for file in project(from).read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), self.path(to).join(file.file_name())).unwrap();
        }
    }

    /// Builds a shared library from one of the project's C files.
    pub fn compile(&self, source: &str, library: &str) {
        let mut compile = Command::new("cc");
        compile.args(["-O1", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o"]).arg(self.path(library));
        output_of(compile.arg(project(source)));
    }

    /// The line that loads the plugin.
    pub fn preamble(&self) -> String {
        format!("plugin use --plugin-config '{}' gpu", self.path(".plugins.msgpackz").display())
    }

    /// Runs a script, after some lines of `sh` that set its limits or its environment.
    #[track_caller]
    pub fn run_after(&self, setup: &str, script: &str) -> String {
        self.write(".script.nu", format!("{}\n{script}", self.preamble()));
        let line = format!("{setup}\nexec \"$0\" --no-config-file .script.nu");
        output_of(Command::new("sh").args(["-c", &line, &nu()]).current_dir(self.path("")).env_remove("RUST_BACKTRACE"))
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.run_after("", script)
    }

    /// Checks pipelines, all in one run. Each is followed by `=> VALUE`, compared as NUON text and so bit for bit, or
    /// by `fails WORDS; WORDS`, all of which its error must hold.
    #[track_caller]
    pub fn check(&self, cases: &str) {
        self.check_after("", cases);
    }

    /// Checks what a terminal of 80 columns without colour shows: each line that starts with `> ` is a pipeline, and those
    /// under it are its output. Any device is written as `software:0`.
    #[track_caller]
    pub fn check_transcript(&self, transcript: &str) {
        let mut script = String::from("$env.config.use_ansi_coloring = false\n");
        for pipeline in transcript.lines().filter_map(|line| line.strip_prefix("> ")) {
            script += &format!("print r##'> {pipeline}'##\n");
            script += &match pipeline.starts_with("let ") {
                true => format!("{pipeline}\n"),
                false => format!(
                    "do {{ {pipeline} }} | table --width 80 | default '' | str replace --all --regex ' on [a-z]+:\\d+' ' on software:0' | print\n"
                ),
            };
        }
        let lines =
            |text: &str| Vec::from_iter(text.lines().map(str::trim_end).filter(|line| !line.is_empty())).join("\n");
        let shown = self.run(&script);
        assert!(lines(&shown) == lines(transcript), "the terminal shows:\n{shown}");
    }

    #[track_caller]
    pub fn check_after(&self, setup: &str, cases: &str) {
        let (mut parsed, mut pipeline) = (Vec::new(), String::new());
        for line in cases.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with("=> ") || line.starts_with("fails ") {
                parsed.push((std::mem::take(&mut pipeline), line));
            } else {
                pipeline += &format!("{line}\n");
            }
        }
        assert!(pipeline.is_empty() && !parsed.is_empty(), "a pipeline lacks its answer");
        let mut script =
            String::from("def said [e] { [$e.msg ...($e.inner? | default [] | each { said $in })] | str join ' ' }\n");
        for (pipeline, answer) in &parsed {
            let failed = "'error: ' + (said $e.details | lines | str join ' ')";
            script += &format!(
                "print (try {{ let found = do {{\n{pipeline}}}; $found | to nuon | to json }} catch {{|e| {failed} }})\n"
            );
            script += &format!("print ({} | to nuon | to json)\n", answer.strip_prefix("=> ").unwrap_or("null"));
        }
        let output = self.run_after(setup, &script);
        let lines: Vec<&str> = output.lines().collect();
        assert_eq!(lines.len(), 2 * parsed.len(), "{output}");
        let fault = |((pipeline, answer), printed): (&(String, &str), &[&str])| {
            let right = match answer.strip_prefix("fails ") {
                Some(words) => {
                    printed[0].starts_with("error: ") && words.split("; ").all(|words| printed[0].contains(words))
                }
                None => printed[0] == printed[1],
            };
            (!right).then(|| format!("{pipeline}  wanted {answer}\n  found  {}\n", printed[0]))
        };
        let faults: String = parsed.iter().zip(lines.chunks(2)).filter_map(fault).collect();
        assert!(faults.is_empty(), "\n{faults}");
    }
}
