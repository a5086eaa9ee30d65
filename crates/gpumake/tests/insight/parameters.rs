//! A kernel's parameters read the same from its cubin and from its PTX.

use gpumake_toolchain::binary::{Cubin, Ptx};

use crate::samples::resources_cubin;

#[test]
fn cubin_and_ptx_agree_with_the_layout_of_c() {
    let sandbox = resources_cubin();
    let cubin = Cubin::parse(&sandbox.read("resources.cubin")).unwrap();
    let ptx = Ptx::parse(&sandbox.read_text("resources.ptx")).unwrap();

    let parameters = |symbol: &str| {
        let kernel = cubin.kernels.iter().find(|kernel| kernel.symbol == symbol);
        &kernel.unwrap().parameters
    };

    assert_eq!(ptx.entries.len(), cubin.kernels.len());
    for entry in &ptx.entries {
        assert_eq!(
            &entry.parameters,
            parameters(&entry.symbol),
            "{}",
            entry.symbol
        );
    }
    let layout = |symbol| Vec::from_iter(parameters(symbol).iter().map(|it| (it.offset, it.size)));
    assert_eq!(layout("plain"), [(0, 8), (8, 4), (12, 1), (16, 48)]);
    assert_eq!(layout("huge_parameter"), [(0, 4), (4, 5000), (5008, 8)]);
}
