//! A source's own list is cut down to the GPUs of the build.

use gpumake_toolchain::arch::ArchList;

use crate::fixtures::{environment, images, toolkit};
use crate::support::Cuda;

fn only_what_serves_the_builds_gpus_is_kept(cuda: Cuda) {
    let (toolkit, environment) = (toolkit(cuda), environment());
    let list = |text: &str| text.parse::<ArchList>().unwrap();
    for (own, build, expected) in [
        ("90a", "80,90", Some("sm_90a")),
        ("90a", "80,86", None),
        ("80,90", "80", Some("sm_80 compute_80")),
        ("80,90", "80-real,90", Some("sm_80 sm_90 compute_90")),
        ("80-real", "80", Some("sm_80")),
        ("80", "86-real", Some("sm_80")),
        ("80", "86-real,87-real", Some("sm_80 sm_87(80)")),
        ("87", "89-real", Some("sm_89(87)")),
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

on_toolkits!(only_what_serves_the_builds_gpus_is_kept, quick: [V13_0], full: [V12_6]);

#[test]
fn a_device_link_labels_no_code_as_more_portable_than_it_is() {
    let (toolkit, environment) = (toolkit(Cuda::V13_0), environment());
    let resolve = |text: &str| {
        let list = text.parse::<ArchList>().unwrap();
        list.resolve(&toolkit, &environment, &|_| ()).unwrap()
    };
    for (build, sources, expected) in [
        ("80-real,100", &["100a"][..], "sm_80 sm_100a compute_100"),
        ("100-real,103-real", &["100f", "100a"], "sm_100a sm_103"),
        ("86-real", &["80"], "sm_86"),
        ("90-virtual", &["90a"], "sm_90a compute_90"),
        ("default", &["90", "90a"], "sm_90a"),
    ] {
        let own = Vec::from_iter(sources.iter().map(|list| resolve(list)));
        let linked = resolve(build).for_device_link(own.iter().flat_map(|archs| archs.targets()));
        assert_eq!(images(&linked.args().join(" ")), expected, "{build}");
    }
}
