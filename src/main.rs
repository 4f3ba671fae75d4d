//! The Nushell plugin.

#[global_allocator]
static ALLOCATOR: nu_plugin_gpu::Allocator = nu_plugin_gpu::Allocator;

fn main() {
    nu_plugin_gpu::serve();
}
