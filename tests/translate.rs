//! Translates a folder of kernels as wgpu would for Metal and for DirectX 12, which needs neither system.
//!
//! It shows that naga accepts them for those languages, and not that the systems' own compilers do.

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ShaderStages, SubgroupOperationSet, ValidationFlags, Validator};
use std::error::Error;
use std::process::ExitCode;

fn translate(source: &str) -> Result<(), Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(source)?;
    // Only subgroups may be needed: neither backend has 64-bit floats, and not every card has 64-bit ints.
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::default() | Capabilities::SUBGROUP);
    let info = validator
        .subgroup_stages(ShaderStages::COMPUTE)
        .subgroup_operations(SubgroupOperationSet::all())
        .validate(&module)?;

    // The oldest versions of the two languages that have compute shaders on the systems that wgpu supports, or subgroups.
    let (lang_version, shader_model) =
        if source.contains("subgroup") { ((2, 1), hlsl::ShaderModel::V6_0) } else { ((2, 0), hlsl::ShaderModel::V5_1) };
    let options = msl::Options { lang_version, ..Default::default() };
    let (_, metal) = msl::write_string(&module, &info, &options, &Default::default())?;
    let (options, pipeline) = (hlsl::Options { shader_model, ..Default::default() }, Default::default());
    let direct_x = hlsl::Writer::new(String::new(), &options, &pipeline).write(&module, &info, None)?;

    // Each writer leaves out an entry point that it cannot write, and says so only here.
    for name in metal.entry_point_names {
        name?;
    }
    for name in direct_x.entry_point_names {
        name?;
    }
    Ok(())
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let folder = std::env::args().nth(1).ok_or("name a folder of WGSL files")?;
    let (mut translated, mut failed) = (0, 0);
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        match translate(&std::fs::read_to_string(&path)?) {
            Ok(()) => translated += 1,
            Err(error) => {
                eprintln!("{}: {error:?}", path.display());
                failed += 1;
            }
        }
    }
    println!("{translated} kernels were translated to Metal and to HLSL, and {failed} failed");
    Ok(if translated > 0 && failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
