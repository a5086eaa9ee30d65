//! Writes the Rust file that holds a build's modules. It depends on no crate.

use gpumake_toolchain::embed::Format;

use crate::names;
use crate::signatures::Signature;

pub(crate) struct Module {
    pub(crate) name: String,
    /// The path of its code from the generated file.
    pub(crate) file: String,
    pub(crate) size: u64,
    pub(crate) format: Format,
    pub(crate) kernels: Vec<Signature>,
}

/// `is_outline` says that nothing was compiled, so that no parameters are known.
pub(crate) fn file(modules: &[Module], is_outline: bool) -> String {
    let modules: String = modules.iter().map(module).collect();
    format!(
        "{}\n#[allow(dead_code)]\nimpl Kernel {{\n    \
         /// Whether nothing was compiled, as on docs.rs, where no check of arguments may fail.\n    \
         const IS_OUTLINE: bool = {is_outline};\n}}\n{modules}",
        include_str!("types.rs.in")
    )
}

/// The width of a line depends on the user's names, so rustfmt is told to leave the module alone.
fn module(module: &Module) -> String {
    let (name, file, size) = (&module.name, &module.file, module.size);
    let mut body = format!(
        "    static ALIGNED: super::Aligned<{size}> = super::Aligned(*include_bytes!({file:?}), 0);\n\n    \
         /// The code, aligned for the driver and followed in memory by a NUL.\n    \
         pub static BYTES: &[u8] = &ALIGNED.0;\n"
    );
    if matches!(module.format, Format::Ptx | Format::Source) {
        body += &format!(
            "\n    /// The code as text.\n    pub static TEXT: &str = include_str!({file:?});\n"
        );
    }
    if module.format != Format::Source {
        body += &constants(&module.kernels);
    }
    format!(
        "\n/// The module `{file}`.\n\
         #[allow(dead_code, clippy::module_inception, clippy::unreadable_literal)]\n\
         #[rustfmt::skip]\n\
         pub mod {name} {{\n{body}}}\n"
    )
}

fn constants(kernels: &[Signature]) -> String {
    let declarations = Vec::from_iter(kernels.iter().map(|kernel| &*kernel.declaration));
    let names = names::of_kernels(&declarations);
    let named = kernels.iter().zip(&names);
    let each: String = named.map(|(kernel, name)| constant(kernel, name)).collect();
    let all = names.join(", ");
    format!(
        "{each}\n    /// Every kernel of the module.\n    pub const KERNELS: &[super::Kernel] = &[{all}];\n"
    )
}

fn constant(kernel: &Signature, name: &str) -> String {
    let parameter = |(offset, size): &(u32, u32)| {
        format!("            super::Parameter {{ offset: {offset}, size: {size} }},\n")
    };
    let parameters: String = kernel.parameters.iter().map(parameter).collect();
    format!(
        "\n    /// The kernel `{}`.\n    \
         pub const {name}: super::Kernel = super::Kernel {{\n        \
             symbol: {:?},\n        \
             parameters: &[\n{parameters}        ],\n    \
         }};\n",
        kernel
            .declaration
            .replace(|c: char| c == '`' || c.is_control(), " "),
        kernel.symbol,
    )
}
