//! PyTorch and CuPy, which `benches/peers.py` times in a process of their own.

use crate::Outcome;
use crate::case::Case;
use nu_plugin_gpu::DType;
use nu_plugin_gpu::gpu::Gpu;
use serde::de::DeserializeOwned;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Python {
    /// Those that are installed, which may be none.
    pub peers: Vec<String>,
    process: Option<(Child, BufReader<ChildStdout>)>,
}

/// Median seconds.
#[derive(serde::Deserialize)]
pub struct Times {
    pub wall: f64,
    /// By the card's own clock.
    pub by_events: Option<f64>,
}

fn answer<T: DeserializeOwned>(output: &mut impl BufRead) -> Outcome<T> {
    Ok(serde_json::from_str(&output.lines().next().ok_or("the Python peers have stopped")??)?)
}

impl Python {
    /// On the card if the device is NVIDIA's, and otherwise on the processor.
    pub fn beside(gpu: &Gpu) -> Outcome<Self> {
        Self::start(if gpu.info().driver.contains("NVIDIA") { "card" } else { "processor" })
    }

    /// `$PEERS_PYTHON` names the interpreter.
    pub fn start(place: &str) -> Outcome<Self> {
        let mut command = Command::new(std::env::var("PEERS_PYTHON").unwrap_or("python3".into()));
        command.args(["-c", include_str!("../peers.py"), place]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let Ok(mut child) = command.spawn() else { return Ok(Self { peers: Vec::new(), process: None }) };
        let mut output = BufReader::new(child.stdout.take().expect("it is piped"));
        let names: Vec<String> = answer(&mut output)?;
        let peers = names.iter().map(|name| format!("{name} on the {place}")).collect();
        Ok(Self { peers, process: Some((child, output)) })
    }

    /// The wall time of each peer, unless it fails or its answer is wrong.
    pub fn time(&mut self, case: &Case, dtype: DType) -> Outcome<Vec<Option<f64>>> {
        Ok(self.times(case, dtype)?.into_iter().map(|times| Some(times?.wall)).collect())
    }

    pub fn times(&mut self, case: &Case, dtype: DType) -> Outcome<Vec<Option<Times>>> {
        let Some((child, output)) = &mut self.process else { return Ok(Vec::new()) };
        let request = serde_json::json!({
            "dtype": dtype.name(), "stored_shape": case.stored_shape(), "step": case.step,
            "transposed": case.transposed, "axes": case.axes,
        });
        writeln!(child.stdin.as_mut().expect("it is piped"), "{request}")?;
        answer(output)
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        self.process.take().map(|(mut child, _)| child.wait());
    }
}
