//! Runs an operation on a batch, so that one bad item fails no other.

/// Runs `operation` on all of `items`. If that fails with an error that `is_item_error` accepts, runs it on each item
/// separately. Returns each result with the items that it is for.
pub async fn run_isolating_failures<'a, Item, T, E, F>(
    items: &'a [Item],
    operation: impl Fn(&'a [Item]) -> F,
    is_item_error: impl Fn(&E) -> bool,
) -> Vec<(&'a [Item], Result<T, E>)>
where
    F: Future<Output = Result<T, E>>,
{
    let result = operation(items).await;
    if !result.as_ref().is_err_and(is_item_error) {
        return vec![(items, result)];
    }
    let mut results = Vec::new();
    for single in items.chunks(1) {
        results.push((single, operation(single).await));
    }
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_an_item_error_splits_the_batch() {
        let operation = async |items: &[u8]| if items.contains(&2) { Err(()) } else { Ok(()) };
        let split = run_isolating_failures(&[1, 2, 3], operation, |()| true).await;
        assert_eq!(split, [(&[1][..], Ok(())), (&[2], Err(())), (&[3], Ok(()))]);
        assert_eq!(run_isolating_failures(&[1, 2], operation, |()| false).await, [(&[1, 2][..], Err(()))]);
    }
}
