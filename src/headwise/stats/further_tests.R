# What goes beside the fit's own tests. `units` groups the rows, by item first. `input` is the same
# in rows that the model cannot tell apart. `bound` is that of the equivalence tests.
prepare_tests <- function(fit, units, input, report_by_item = FALSE, bound = NA) {
  x <- design_of(fit)
  y <- response_of(fit)
  plain <- qr(x, tol = 0)
  kept <- na.omit(estimates_of(fit))
  # A value that depends on the input alone, and has every effect that the inputs allow.
  set.seed(1)
  probe <- qr.coef(plain, rnorm(max(input))[input])
  # Each item's own coefficients; missing where its rows cannot give one.
  rows <- if (length(units)) split(seq_along(y), match(units[[1]], unique(units[[1]])))
  own <- lapply(rows, function(i) lm.fit(x[i, , drop = FALSE], y[i])$coefficients)
  list(
    fit = fit, x = x, y = y, kept = kept, probe = probe, own = do.call(rbind, own),
    unscaled = chol2inv(qr.R(plain)), units = lapply(units, by_unit, fit = fit),
    sd = if (is_logistic(fit)) NA else sqrt(sum((y - x %*% kept)^2) / (length(y) - ncol(x))),
    report_by_item = report_by_item, bound = bound
  )
}

# An ordinal fit's tests, on the frame of a linear fit to the same ratings, which is tested by item.
prepare_ordinal <- function(fit, linear, ...) {
  made <- prepare_tests(linear, ...)
  terms <- names(made$kept)[-1]
  made$kept <- c(made$kept[1] * 0, fit$beta[terms])
  made$covariance <- diag(length(made$kept))
  made$covariance[-1, -1] <- vcov(fit)[terms, terms]
  made$sd <- NA
  made
}

thresholds <- function(fit) {
  list(term = names(fit$alpha), estimate = fit$alpha, se = sqrt(diag(vcov(fit)))[names(fit$alpha)])
}

# The fit's own test of the rows of `weights`: by t or z if there is one, and else by F.
model_test <- function(made, weights) {
  fit <- made$fit
  k <- nrow(weights)
  estimate <- drop(weights %*% made$kept)
  covariance <- made$covariance
  if (is.null(covariance)) covariance <- as.matrix(vcov(fit))[names(made$kept), names(made$kept)]
  covariance <- weights %*% covariance %*% t(weights)
  df <- if (is_logistic(fit) || !is.null(made$covariance)) Inf else if (inherits(fit, "lm")) fit$df.residual else NA
  if (inherits(fit, "lmerModLmerTest")) df <- contest(fit, weights, joint = TRUE)$DenDF
  if (k == 1) {
    t <- estimate / sqrt(drop(covariance))
    return(c(estimate = estimate, se = sqrt(covariance), df = df, statistic = t, p = 2 * pt(-abs(t), df)))
  }
  f <- tryCatch(sum(estimate * solve(covariance, estimate)) / k, error = function(e) NA)
  c(estimate = NA, se = NA, df = df, statistic = f, p = pf(f, k, df, lower.tail = FALSE))
}

# The share of items whose own effect has the sign of `estimate`, among those that have one.
share_of_items <- function(made, weights, estimate) {
  units <- made$units[[1]]
  turned <- drop(weights %*% units$inverse)
  inside <- rowsum((units$axes %*% turned)^2 * (units$size > 1e-7), units$unit, reorder = FALSE)
  having <- inside > sum(turned^2) * (1 - 1e-7)
  # Beside a factor that varies between items, an item still has its own effect of the others.
  if (!any(having)) having <- complete.cases(made$own[, abs(weights) > 1e-9, drop = FALSE])
  own <- replace(made$own, is.na(made$own), 0)[having, , drop = FALSE] %*% t(weights)
  if (sum(having) < 2) NA else mean(own * sign(estimate) > 1e-9 * sd(made$y))
}

# For 80% power at the observed effect. Between items, it is the total of two equal groups.
items_needed <- function(t, items, within) {
  d <- abs(t) / sqrt(items) * if (within) 1 else 2
  type <- if (within) "one.sample" else "two.sample"
  if (!is.finite(d) || d < 0.001) return(NA)
  if (power.t.test(2, d, type = type)$power > 0.8) return(if (within) 2 else 4)
  ceiling(power.t.test(delta = d, power = 0.8, type = type)$n) * if (within) 1 else 2
}

# Two one-sided tests that the effect lies between -bound and bound.
equivalence_p <- function(test, bound) {
  pt((abs(test[["estimate"]]) - bound) / test[["se"]], test[["df"]])
}

one_test <- function(made, weights, test = model_test(made, weights)) {
  names <- c("estimate", "se", "df", "statistic", "p")
  single <- nrow(weights) == 1
  item <- c(setNames(rep(NA_real_, 5), names), units = NA, unit = 1)
  if (length(made$units) && !is.na(test[["statistic"]])) item <- least_favourable(made$units, weights)
  reach <- sqrt(diag(weights %*% made$unscaled %*% t(weights)))
  noise <- 1e-5 * mean(abs(made$y)) * sum(abs(weights) %*% (1 / apply(abs(made$x), 2, max)))
  # What is zero for every item, up to the rounding of a forward pass, is no null result.
  vanishes <- single && !is_logistic(made$fit) && isTRUE(abs(item[["estimate"]]) + item[["se"]] < noise / 10)
  testable <- !isTRUE(all(abs(weights %*% made$probe) < 1e-8 * reach)) && !vanishes

  reported <- if (made$report_by_item) item[names] else test[names]
  main <- if (length(made$units) > 1) unit_test(made$units[[1]], weights) else item
  known <- single && !is.na(main[["statistic"]])
  share <- if (known) share_of_items(made, weights, reported[["estimate"]]) else NA
  equivalence <- equivalence_p(reported, made$bound)
  if (!is_logistic(made$fit) && !is.na(item[["se"]])) equivalence <- max(equivalence, equivalence_p(item, made$bound))
  found <- c(
    reported, setNames(item[names], paste0("by_item_", names)),
    d = reported[["estimate"]] / made$sd,
    d_z = if (is.na(share)) NA else main[["statistic"]] / sqrt(main[["units"]]),
    items = main[["units"]], share_of_items = share,
    items_needed = if (known) items_needed(main[["statistic"]], main[["units"]], !is.na(share)) else NA,
    equivalence_p = equivalence
  )
  estimable <- !is.na(test[["estimate"]]) || !single
  c(found * if (testable) 1 else NA, unit = item[["unit"]], testable = testable || !estimable, estimable = estimable)
}

# A row for each row of `weights`. `tests` has the fit's own test of each, if it is made already.
test_table <- function(made, weights, tests = NULL) {
  rows <- lapply(seq_len(nrow(weights)), function(i) {
    own <- weights[i, , drop = FALSE]
    if (is.null(tests)) one_test(made, own) else one_test(made, own, tests[i, ])
  })
  table <- data.frame(do.call(rbind, rows))
  margin <- qt(0.975, table$df) * table$se
  cbind(table, ci_low = table$estimate - margin, ci_high = table$estimate + margin)
}

coefficient_tests <- function(made) {
  table <- test_table(made, diag(length(made$kept)))
  terms <- names(estimates_of(made$fit))
  table <- table[match(terms, names(made$kept)), ]
  table[is.na(table$unit), c("unit", "testable", "estimable")] <- list(1, 1, 0)
  data.frame(term = terms, table, row.names = NULL)
}

comparison_tests <- function(made, comparison, adjust) {
  # By position from the right: the columns before these have the study's own names.
  raw <- summary(comparison, by = NULL, adjust = "none", infer = c(FALSE, TRUE))
  tests <- as.matrix(as.data.frame(unclass(raw))[ncol(raw) - 4:0])
  colnames(tests) <- c("estimate", "se", "df", "statistic", "p")
  if (!is.null(made$covariance)) tests <- NULL
  table <- test_table(made, comparison@linfct[, !is.na(comparison@bhat), drop = FALSE], tests)
  adjusted <- lapply(table[c("p", "by_item_p")], p.adjust, adjust)
  cbind(table, p_adjusted = adjusted$p, by_item_p_adjusted = adjusted$by_item_p)
}

# The weights that give the coefficients of the same model with its covariates centred, and its
# factors sum-coded if `averaged`. A model that lacks lower-order terms stays as it is.
recoded <- function(made, averaged) {
  frame <- model.frame(made$fit)
  terms <- delete.response(terms(made$fit))
  used <- rownames(attr(terms, "factors"))
  for (name in used) if (is.numeric(frame[[name]])) frame[[name]][] <- scale(frame[[name]], scale = FALSE)
  factors <- Filter(function(name) is.factor(frame[[name]]), used)
  coding <- if (averaged && length(factors)) sapply(factors, function(name) "contr.sum", simplify = FALSE)
  x <- model.matrix(terms, frame, contrasts.arg = coding)
  same <- ncol(x) == ncol(made$x) && max(abs(qr.resid(qr(x), made$x))) < 1e-6 * max(abs(made$x))
  weights <- if (same) qr.coef(qr(x), made$x) else diag(ncol(made$x))
  list(weights = unname(weights), same = same, term = c("", attr(terms, "term.labels"))[attr(x, "assign") + 1])
}

# Type III tests of the terms that have several coefficients.
omnibus_tests <- function(made) {
  model <- recoded(made, averaged = TRUE)
  terms <- unique(model$term[duplicated(model$term)])
  if (!length(terms) || length(model$term) != length(made$kept)) return(data.frame())
  tests <- sapply(terms, function(term) one_test(made, model$weights[model$term == term, ]))
  data.frame(term = terms, df_effect = c(table(model$term)[terms]), t(tests), row.names = NULL)
}

tests_at_mean <- function(made) {
  model <- recoded(made, averaged = FALSE)
  if (model$same) data.frame(term = names(made$kept), test_table(made, model$weights)) else data.frame()
}

plot_residuals <- function(fit) {
  logistic <- is_logistic(fit)
  fitted <- fitted(fit)
  residuals <- response_of(fit) - fitted
  par(mfrow = c(1, 2), mar = c(4, 4.5, 2, 1), las = 1, bty = "l", font.main = 1, cex.main = 1)
  shown <- function(n) unique(round(seq(1, n, length.out = min(n, 5000))))
  dots <- function(x, y, ...) plot(x, y, pch = 16, cex = 0.7, col = "#0072B280", ...)
  if (logistic) {
    # A residual of one yes-or-no answer shows nothing; those of like rows should average zero.
    bin <- findInterval(fitted, unique(quantile(fitted, 0:19 / 20)))
    x <- tapply(fitted, bin, mean)
    y <- tapply(residuals, bin, mean)
    margin <- 2 * sqrt(x * (1 - x) / c(table(bin)))
    dots(x, y, ylim = range(y, margin, -margin), xlab = "Fitted probability", ylab = "Mean residual", main = "Binned residuals, within 2 SE")
    matlines(x, cbind(margin, -margin), lty = 1, col = "grey60")
    abline(h = 0, lty = 2)
    hist(fitted, 0:20 / 20, col = "#0072B280", border = "white", xlab = "Fitted probability", ylab = "Rows", main = "Fitted probabilities")
  } else {
    some <- shown(length(fitted))
    dots(fitted[some], residuals[some], xlab = "Fitted value", ylab = "Residual", main = "Residuals against fitted values")
    abline(h = 0, lty = 2)
    dots(qnorm(ppoints(length(fitted)))[some], sort(residuals)[some], xlab = "Normal quantile", ylab = "Residual", main = "Normal Q-Q plot")
    qqline(residuals, lty = 2)
  }
}
