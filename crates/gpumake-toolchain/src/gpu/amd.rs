//! AMD's GPUs in this machine, as Linux's driver lists them. That needs no part of ROCm.

use std::path::Path;

use crate::arch::TargetId;
use crate::folder;

const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

/// The architecture of each GPU that this process may use.
pub fn gpus() -> Vec<TargetId> {
    let nodes = folder::entries(Path::new(NODES), "").into_iter();
    // The driver refuses to describe a GPU that the process's container lacks.
    let described = nodes.filter_map(|node| std::fs::read_to_string(node.join("properties")).ok());
    described.filter_map(|text| arch_of(&text)).collect()
}

/// The version has two decimal digits for each of the name's last two hexadecimal ones. That of a
/// CPU is 0.
fn arch_of(properties: &str) -> Option<TargetId> {
    let mut lines = properties.lines();
    let version = lines.find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version = version.parse::<u32>().ok().filter(|&it| it != 0)?;
    let (major, minor, stepping) = (version / 10_000, version / 100 % 100, version % 100);
    format!("gfx{major}{minor:x}{stepping:x}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_named_by_its_version() {
        let name = |version| {
            let text = format!("simd_count 416\ngfx_target_version {version}\nvendor_id 4098\n");
            arch_of(&text).map(|arch| arch.to_string())
        };
        assert_eq!(name(90010).unwrap(), "gfx90a");
        assert_eq!(name(110000).unwrap(), "gfx1100");
        assert_eq!(name(0), None);
    }
}
