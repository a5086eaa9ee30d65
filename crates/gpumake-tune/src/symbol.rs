//! Finds a kernel in a cubin and checks its parameters against the arguments, as CUDA does not.

use gpumake_project::tuning::{Argument, Contents};
use gpumake_toolchain::binary::{self, Cubin, Kernel};

/// The symbol of the kernel called `wanted`, or why it cannot be launched with `arguments`.
pub(crate) fn find(cubin: &[u8], wanted: &str, arguments: &[Argument]) -> Result<String, String> {
    let cubin = Cubin::parse(cubin).map_err(|damage| damage.to_string())?;
    let is_wanted = |kernel: &&Kernel| {
        let name = name(kernel);
        // A template's arguments can be tuning parameters, so its bare name matches too.
        [
            &*kernel.symbol,
            &name,
            name.split('<').next().unwrap_or_default(),
        ]
        .contains(&wanted)
    };
    match Vec::from_iter(cubin.kernels.iter().filter(is_wanted))[..] {
        [kernel] => check_parameters(kernel, arguments).map(|()| kernel.symbol.clone()),
        [] => {
            let names = Vec::from_iter(cubin.kernels.iter().map(name)).join(", ");
            Err(format!("there is no kernel `{wanted}` among [{names}]"))
        }
        _ => Err(format!(
            "several kernels are called `{wanted}`; give one's mangled name"
        )),
    }
}

/// A kernel's name as its source spells it.
fn name(kernel: &Kernel) -> String {
    let signature = binary::demangle(&kernel.symbol).replace("(anonymous namespace)::", "");
    let name = signature.split('(').next().unwrap_or_default();
    // A template's signature starts with its return type.
    name.trim_start_matches("void ").to_owned()
}

fn check_parameters(kernel: &Kernel, arguments: &[Argument]) -> Result<(), String> {
    let (taken, given) = (kernel.parameters.len(), arguments.len());
    if taken != given {
        return Err(format!(
            "the kernel takes {taken} arguments, and is given {given}"
        ));
    }
    for (parameter, argument) in kernel.parameters.iter().zip(arguments) {
        let given = match argument.contents {
            Contents::Scalar(_) => argument.element.bytes(),
            Contents::Buffer(_) => size_of::<u64>(),
        };
        if parameter.size as usize != given {
            let (name, taken) = (&argument.name, parameter.size);
            return Err(format!(
                "the kernel takes {taken} bytes for `{name}`, and is given {given}"
            ));
        }
    }
    Ok(())
}
