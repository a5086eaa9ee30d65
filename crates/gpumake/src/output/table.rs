//! Lines up cells in columns.

/// A column's title, and the side that its cells keep to.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// The table's lines, titles first.
pub(crate) fn lines<const N: usize>(
    columns: [Column; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let titles = columns.map(|(Column::Left(title) | Column::Right(title))| title.to_owned());
    let rows: Vec<_> = [titles].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|index| {
        let lengths = rows.iter().map(|row| row[index].chars().count());
        lengths.max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: [String; N] = std::array::from_fn(|index| {
            let room = " ".repeat(widths[index] - row[index].chars().count());
            match columns[index] {
                Column::Left(_) if index == N - 1 => row[index].clone(),
                Column::Left(_) => format!("{}{room}", row[index]),
                Column::Right(_) => format!("{room}{}", row[index]),
            }
        });
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
