# One family of Welch tests. Where an item has several of a test's rows, the by-item test is beside it.
welch <- function(compare, within, adjust) {
  pairs <- combn(levels(data[[compare]]), 2)
  grid <- expand.grid(c(list(.pair = seq_len(ncol(pairs))), lapply(data[within], levels)))
  names <- c("estimate", "se", "df", "statistic", "p")
  tests <- t(sapply(seq_len(nrow(grid)), function(i) {
    pair <- pairs[, grid$.pair[i]]
    inside <- Reduce(`&`, lapply(within, function(f) data[[f]] == grid[i, f]), data[[compare]] %in% pair)
    rows <- data.frame(value = data$value, first = data[[compare]] == pair[1], input = data$.input)[inside, ]
    sides <- split(rows, factor(rows$first, c(TRUE, FALSE)))
    test <- tryCatch(t.test(sides[[1]]$value, sides[[2]]$value), error = function(e) NULL)
    if (is.null(test) || !is.finite(test$statistic)) return(c(rep(NA_real_, 10), 1, 1, 0))
    if (identical(sort(sides[[1]]$input), sort(sides[[2]]$input))) return(c(rep(NA_real_, 10), 1, 0, 1))
    own <- Filter(anyDuplicated, lapply(units, `[`, inside))
    by_item <- c(setNames(rep(NA, 5), names), unit = 1)
    if (length(own)) {
      by_item <- least_favourable(lapply(own, by_unit, fit = lm(value ~ first, rows)), cbind(0, 1))
      by_item[["unit"]] <- match(names(own), names(units))[by_item[["unit"]]]
    }
    c(-diff(test$estimate), test$stderr, test$parameter, test$statistic, test$p.value, by_item[c(names, "unit")], 1, 1)
  }))
  colnames(tests) <- c(names, paste0("by_item_", names), "unit", "testable", "estimable")
  tests <- data.frame(tests)
  margin <- qt(0.975, tests$df) * tests$se
  grid$.pair <- paste(pairs[1, ], "-", pairs[2, ])[grid$.pair]
  list(grid = grid, tests = cbind(
    tests, ci_low = tests$estimate - margin, ci_high = tests$estimate + margin,
    p_adjusted = p.adjust(tests$p, adjust), by_item_p_adjusted = p.adjust(tests$by_item_p, adjust)
  ))
}
