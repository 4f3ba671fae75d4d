//! The Nushell plugin.

fn main() {
    nu_plugin_gpu::serve();
}
