//! Places the nodes of a graph in columns, each right of all that it needs.

/// The column and row of each node. `needs` lists for each node those that it depends on. A circle is cut where the
/// fewest needs are left.
pub fn place(needs: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let mut places: Vec<Option<(usize, usize)>> = vec![None; needs.len()];
    let (mut left, mut column) = (Vec::from_iter(0..needs.len()), 0);
    while !left.is_empty() {
        let unmet = |node: &usize| needs[*node].iter().filter(|need| places[**need].is_none()).count();
        let mut next = Vec::from_iter(left.iter().copied().filter(|node| unmet(node) == 0));
        if next.is_empty() {
            next.extend(left.iter().copied().min_by_key(unmet));
        }
        // Level with what it needs, as far as there is room, so that few lines cross.
        let wish = |node: usize| {
            let rows = Vec::from_iter(needs[node].iter().filter_map(|need| places[*need]).map(|(_, row)| row));
            rows.iter().sum::<usize>() / rows.len().max(1)
        };
        let mut wishes = Vec::from_iter(next.into_iter().map(|node| (wish(node), node)));
        wishes.sort_unstable();
        let mut free = 0;
        for (wish, node) in wishes {
            places[node] = Some((column, wish.max(free)));
            free = wish.max(free) + 1;
        }
        left.retain(|node| places[*node].is_none());
        column += 1;
    }
    places.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::place;

    #[test]
    fn each_stands_right_of_what_it_needs_and_a_circle_ends() {
        assert_eq!(place(&[vec![], vec![], vec![1], vec![1], vec![0, 3]]), [(0, 0), (0, 1), (1, 1), (1, 2), (2, 1)]);
        assert_eq!(place(&[vec![1], vec![0], vec![2]]), [(0, 0), (1, 0), (2, 0)]);
    }
}
