//! Which of AMD's architectures a HIP source is built for, and what is said of a wrong one.

use crate::hip_projects::*;
use crate::projects::*;

#[test]
fn they_come_from_the_flag_then_the_variable_then_the_manifest() {
    let sandbox = hip_project(LIBRARY, &[("kernel.hip", KERNEL)]);
    let chosen = |line: &str, variable: &str, value: &str| {
        let mut build = sandbox.line(&format!("build -n{line}"));
        offload_archs(&ends_with(0, build.env(variable, value)).stdout)
    };
    assert_eq!(
        chosen(" --archs 80,gfx906", "GPUMAKE_ARCHS", "gfx908"),
        "gfx906"
    );
    assert_eq!(chosen("", "GPUMAKE_ARCHS", "gfx908"), "gfx908");
    assert_eq!(chosen("", "GPUMAKE_ARCHS", "80"), "gfx90a");
    assert_eq!(chosen("", "HIPARCHS", "gfx908"), "gfx90a");
    sandbox.manifest(LIBRARY);
    assert_eq!(
        chosen("", "PYTORCH_ROCM_ARCH", "gfx908;gfx900"),
        "gfx900 gfx908"
    );
}

#[test]
fn a_sources_own_list_may_name_both_vendors() {
    let manifest = "cuda.archs = '80,90'\noptions.hip.default = true\nhip.cuda-sources = '${option.hip}'\n\
        [[library]]\nname = 'k'\nsources = [{ path = 'matrix.cu', archs = '90a,gfx90a,gfx942' },\n\
        { path = 'hopper.cu', archs = '90a' }, { path = 'wave.cu', archs = 'gfx1030' }]";
    let files = [("matrix.cu", ""), ("hopper.cu", ""), ("wave.cu", "")];
    let sandbox = hip_project(manifest, &files);
    let printed = sandbox.ok("build -n --archs gfx906,gfx90a:xnack-");
    assert_eq!(offload_archs(&printed.stdout), "gfx90a:xnack-");
    assert_has(&printed.stderr, "left out hopper.cu, wave.cu");
    let printed = sandbox.ok("build -n --set hip=false");
    assert_eq!(printed.stdout.matches("code=sm_90a").count(), 2);
    assert_has(&printed.stderr, "left out wave.cu");
}

#[test]
fn a_wrong_one_is_refused_before_anything_is_built() {
    let sandbox = hip_project(LIBRARY, &[("kernel.hip", KERNEL)]);
    for (list, expected) in [
        ("gfx9999", "cannot build for gfx9999"),
        ("gfx1030:xnack+", "gfx1030 has no feature `xnack`"),
        (
            "gfx90a,gfx90a:xnack+",
            "cannot put gfx90a, gfx90a:xnack+ in one binary",
        ),
        ("gfx90a:xnack", "cannot read `gfx90a:xnack`"),
        ("gfx1100", "lack gfx1100"),
        ("90", "[hip] has none of AMD's architectures"),
    ] {
        sandbox.manifest(&format!("hip.archs = '{list}'\n{LIBRARY}"));
        let refusal = sandbox.status(2, "build").stderr;
        assert_has(&refusal, expected);
        assert_has(&refusal, "  --> gpumake.toml:2:13\nhint: ");
    }
    sandbox.manifest(LIBRARY);
    let refusal = sandbox.status(2, "build --archs 90").stderr;
    assert_has(
        &refusal,
        "none of AMD's architectures, and the sources are HIP",
    );
    assert_has(&sandbox.status(2, "archs gfx90a").stderr, "only AMD's");
    assert!(!sandbox.has(LIB));
}
