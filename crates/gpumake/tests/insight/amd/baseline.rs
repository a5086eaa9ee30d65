//! A baseline holds AMD's kernels to their own figures.

use super::samples::{compile, sources};
use crate::samples::{assert_contains, printed, small_object};
use crate::support::clang::Clang;

#[test]
fn more_registers_or_spills_fail_the_check_unless_tolerated() {
    let sandbox = sources();
    let build = |count: u32| {
        let source = sandbox.read_text("resources.hip");
        sandbox.write("k.hip", source.replace("120", &count.to_string()));
        compile(&sandbox, Clang::Hip22, "gfx90a:xnack-", "k.hip");
    };
    let check = |tolerance, status| {
        let args = ["kernels", "--check=kernels.json", "--tolerance", tolerance];
        printed(&sandbox, &args, status)
    };
    build(20);
    printed(&sandbox, &["kernels", "--save=kernels.json"], 0);
    assert_contains(&check("0", 0), "6 kernels compared: 0 worse");
    build(120);
    let text = check("any,spills=0", 1);
    assert_contains(&text, "worse: spill_scalars() on gfx90a:xnack-");
    assert_contains(&text, "! SGPR spills             0 -> ");
    assert_contains(&check("any,sgprs=0", 1), "! SGPRs");
    check("sgprs=any,spills=any,vgprs=1,code=any,occupancy=any", 0);
}

#[test]
fn only_a_baseline_with_amd_s_kernels_has_version_2() {
    let sandbox = sources();
    let saved = || {
        printed(&sandbox, &["kernels", "--save=kernels.json"], 0);
        sandbox.read_text("kernels.json")
    };
    sandbox.write("small.o", small_object().read("small.o"));
    assert_contains(&saved(), "\"version\": 1,");
    compile(&sandbox, Clang::Hip22, "gfx1100", "one.hip");
    let text = printed(&sandbox, &["kernels", "--check=kernels.json"], 0);
    assert_contains(&text, "new: one(int*) on gfx1100");
    assert_contains(&saved(), "\"version\": 2,");
}
