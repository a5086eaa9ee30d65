//! A kernel's parameters read the same from its cubin and from its PTX.

use gpumake_toolchain::binary::{Cubin, Ptx};

use crate::samples::{resources_cubin, tool};
use crate::support::{Cuda, Sandbox};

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

#[test]
fn a_widely_aligned_parameter_lies_where_ptxas_puts_it() {
    let sandbox = Sandbox::new();
    for (arch, offset) in [(75, 32), (89, 32), (90, 112), (100, 128), (120, 128)] {
        let text = format!(
            ".version 9.0\n.target sm_{arch}\n.address_size 64\n\
             .entry k(.param .u32 n, .param .align 128 .b8 map[128], .param .u64 out) {{ ret; }}"
        );
        sandbox.write("k.ptx", &text);
        let args = format!("-arch=sm_{arch} k.ptx -o k.cubin");
        tool(&sandbox, Cuda::V13_0, "ptxas", &args);
        let cubin = Cubin::parse(&sandbox.read("k.cubin")).unwrap();
        let parameters = &Ptx::parse(&text).unwrap().entries[0].parameters;
        assert_eq!(parameters, &cubin.kernels[0].parameters);
        assert_eq!(parameters[1].offset, offset);
    }
}
