//! A source's own list is cut down to the GPUs of the build.

use gpumake_toolchain::arch::ArchList;

use crate::fixtures::{environment, images, toolkit};
use crate::support::Cuda;

#[test]
fn only_what_serves_the_builds_gpus_is_kept() {
    let (toolkit, environment) = (toolkit(Cuda::V12_6), environment());
    let list = |text: &str| text.parse::<ArchList>().unwrap();
    for (own, build, expected) in [
        ("90a", "80,90", Some("sm_90a")),
        ("90a", "80,86", None),
        ("80,90", "80", Some("sm_80 compute_80")),
        ("80,90", "80-real,90", Some("sm_80 sm_90 compute_90")),
        ("80-real", "80", Some("sm_80")),
        ("80", "86-real", Some("sm_80")),
        ("80-virtual", "80", Some("compute_80")),
        ("90a,100a", "90", Some("sm_90a")),
        ("90a", "default", Some("sm_90a")),
    ] {
        let archs = list(build)
            .resolve(&toolkit, &environment, &|_| ())
            .unwrap();
        let shared = list(own)
            .intersect(&archs, &toolkit, &environment, &|_| ())
            .unwrap();
        let shared = shared.map(|archs| images(&archs.args().join(" ")));
        assert_eq!(shared.as_deref(), expected, "{own} in {build}");
    }
}
