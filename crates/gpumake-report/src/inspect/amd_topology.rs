//! This machine's AMD GPUs, as Linux's compute driver lists them. It needs no ROCm.

use std::collections::BTreeSet;
use std::path::Path;

use gpumake_toolchain::binary::amd::TargetId;

/// A folder for each CPU and GPU.
const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

/// Each processor in this machine, with its features left open.
pub(super) fn gpus() -> BTreeSet<TargetId> {
    gpus_in(Path::new(NODES))
}

fn gpus_in(nodes: &Path) -> BTreeSet<TargetId> {
    let nodes = fs_err::read_dir(nodes).into_iter().flatten().flatten();
    // A container may not read the nodes of GPUs that it was not given.
    let properties = nodes.flat_map(|node| fs_err::read_to_string(node.path().join("properties")));
    properties.filter_map(|text| processor(&text)).collect()
}

/// The version has two decimal digits for each part, so that 90010 is gfx90a. A CPU has 0.
fn processor(properties: &str) -> Option<TargetId> {
    let mut lines = properties.lines();
    let version = lines.find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version: u32 = version.trim().parse().ok().filter(|&it| it > 0)?;
    let (major, minor, stepping) = (version / 10_000, version / 100 % 100, version % 100);
    format!("gfx{major}{minor:x}{stepping:x}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_processor_is_listed_once_and_no_cpu_is() {
        let nodes = tempfile::tempdir().unwrap();
        for (node, version) in [0, 90_010, 90_010, 110_001].into_iter().enumerate() {
            let node = nodes.path().join(node.to_string());
            fs_err::create_dir(&node).unwrap();
            let text = format!("simd_count 4\ngfx_target_version {version}\nvendor_id 4098\n");
            fs_err::write(node.join("properties"), text).unwrap();
        }
        let names = Vec::from_iter(gpus_in(nodes.path()).iter().map(ToString::to_string));
        assert_eq!(names, ["gfx1101", "gfx90a"]);
    }
}
