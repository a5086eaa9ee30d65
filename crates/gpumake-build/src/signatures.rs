//! The kernels of a module, read from its compiled code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gpumake_engine::{Cache, Digest, Key, Reach};
use gpumake_toolchain::binary::{self, Entry, Format, Kernel, Ptx};
use serde::{Deserialize, Serialize};

use crate::cargo;
use crate::error::Fallible;

/// Identifies the cached format of a list of [`Signature`]s, and the version that parsed them.
const KIND: &str = concat!(
    "kernel signatures 3, by gpumake ",
    env!("CARGO_PKG_VERSION")
);

/// How a kernel is called.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) symbol: String,
    /// As C++ writes it, or the symbol if that is not mangled.
    pub(crate) declaration: String,
    /// Each parameter's offset and size.
    pub(crate) parameters: Vec<(u32, u32)>,
    /// Whether another GPU that runs the module lays the parameters out differently.
    varies: bool,
}

/// The kernels of any architecture in a module, by symbol.
///
/// The result is cached, because Cargo leaves build scripts unoptimised and PTX can be many
/// megabytes.
pub(crate) fn read(module: &Path, cache: &Cache) -> Fallible<Vec<Signature>> {
    let key = Key::new(KIND).file("module", Digest::of_file(module)?);
    let signatures = match cache.get(&key, Reach::Local) {
        Some(signatures) => signatures,
        None => {
            let signatures = parse(module)?;
            cache.set(&key, &signatures);
            signatures
        }
    };
    for Signature { declaration, .. } in signatures.iter().filter(|signature| signature.varies) {
        cargo::warn(format!(
            "the parameters of {declaration} differ between architectures; the oldest's are generated"
        ));
    }
    Ok(signatures)
}

fn parse(module: &Path) -> Fallible<Vec<Signature>> {
    let mut signatures = BTreeMap::new();
    for Entry {
        symbol,
        parameters,
        may_move,
    } in kernels(module)?
    {
        let parameters = Vec::from_iter(parameters.iter().map(|each| (each.offset, each.size)));
        let known = signatures
            .entry(symbol.clone())
            .or_insert_with(|| Signature::new(symbol, parameters.clone()));
        known.varies |= may_move || known.parameters != parameters;
    }
    Ok(signatures.into_values().collect())
}

/// The kernels of each of the module's images, the oldest architecture's first.
fn kernels(module: &Path) -> Fallible<Vec<Entry>> {
    // Listing a PTX file's one image would read all of it a second time.
    if module.extension() == Some("ptx".as_ref()) {
        let text = fs_err::read(module)?;
        return Ok(Ptx::parse(&String::from_utf8_lossy(&text))?.entries);
    }
    let mut images = binary::images(module)?;
    images.sort_by_key(|image| (image.arch, image.format != Format::Cubin));
    let has_cubin = |arch| {
        images
            .iter()
            .any(|image| image.format == Format::Cubin && image.arch == arch)
    };
    let entry = |kernel: Kernel| Entry {
        symbol: kernel.symbol,
        parameters: kernel.parameters,
        may_move: false,
    };
    // A type's size is a multiple of its alignment.
    let may_be_widely_aligned = |kernel: &Entry| {
        let mut sizes = kernel.parameters.iter().map(|it| it.size);
        sizes.any(|size| size.is_multiple_of(2 * Entry::START_ALIGNMENT))
    };
    let mut kernels = Vec::new();
    for image in &images {
        match image.format {
            Format::Cubin => kernels.extend(image.cubin()?.kernels.into_iter().map(entry)),
            // Machine code is quicker to read than the PTX that it was made from.
            Format::Ptx if !has_cubin(image.arch) || kernels.iter().any(may_be_widely_aligned) => {
                kernels.extend(image.ptx()?.entries)
            }
            _ => {}
        }
    }
    Ok(kernels)
}

/// The kernels that a source seems to define, without compiling it. They have no parameters.
pub(crate) fn guess(source: &str) -> Vec<Signature> {
    let name = |declaration: &str| {
        let mut before_brackets = declaration.split('(').filter_map(|part| {
            part.trim_end()
                .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
        });
        // Attributes such as `__launch_bounds__(256)` may come first.
        before_brackets
            .find(|word| !word.is_empty() && !word.starts_with("__"))
            .map(str::to_owned)
    };
    let names = BTreeSet::from_iter(source.split("__global__").skip(1).filter_map(name));
    let signature = |name| Signature::new(name, Vec::new());
    names.into_iter().map(signature).collect()
}

impl Signature {
    fn new(symbol: String, parameters: Vec<(u32, u32)>) -> Self {
        Self {
            declaration: binary::demangle(&symbol),
            symbol,
            parameters,
            varies: false,
        }
    }
}
