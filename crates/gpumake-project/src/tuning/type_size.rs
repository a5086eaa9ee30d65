//! The sizes of the built-in types of CUDA and OpenCL, for `NAME.bytes` in a formula.

/// The types that have vector forms, such as `float4`.
const VECTOR_BASES: [(i64, &[&str]); 4] = [
    (1, &["char", "uchar"]),
    (
        2,
        &[
            "short",
            "ushort",
            "half",
            "__half",
            "nv_bfloat16",
            "__nv_bfloat16",
        ],
    ),
    (4, &["int", "uint", "float"]),
    (8, &["long", "ulong", "longlong", "ulonglong", "double"]),
];

/// Vectors of 3 are left out, since OpenCL pads them and CUDA does not.
const VECTOR_LENGTHS: [(&str, i64); 5] = [("", 1), ("2", 2), ("4", 4), ("8", 8), ("16", 16)];

const OTHERS: [(i64, &[&str]); 4] = [
    (1, &["int8_t", "uint8_t", "__nv_fp8_e4m3", "__nv_fp8_e5m2"]),
    (
        2,
        &["int16_t", "uint16_t", "__nv_fp8x2_e4m3", "__nv_fp8x2_e5m2"],
    ),
    (
        4,
        &[
            "int32_t",
            "uint32_t",
            "unsigned",
            "__nv_fp8x4_e4m3",
            "__nv_fp8x4_e5m2",
        ],
    ),
    (8, &["int64_t", "uint64_t", "long long"]),
];

/// The size of the type that a kernel calls `name`, if it is built in.
pub(super) fn bytes(name: &str) -> Option<i64> {
    let name = ["std::", "signed ", "unsigned "]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    let find =
        |table: &[(i64, &[&str])], name| Some(table.iter().find(|row| row.1.contains(&name))?.0);
    let vector = |(suffix, length)| Some(find(&VECTOR_BASES, name.strip_suffix(suffix)?)? * length);
    find(&OTHERS, name).or_else(|| VECTOR_LENGTHS.into_iter().find_map(vector))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_after_a_name_is_a_vector_s_length() {
        for (name, size) in [
            ("int8", Some(32)),
            ("std::int8_t", Some(1)),
            ("__nv_bfloat16", Some(2)),
            ("__nv_bfloat162", Some(4)),
            ("unsigned long long", Some(8)),
            ("float3", None),
        ] {
            assert_eq!(bytes(name), size, "{name}");
        }
    }
}
