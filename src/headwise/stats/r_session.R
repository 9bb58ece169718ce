# Read results out of a fit. The fit itself is made by the text that becomes refit.R.

# Run `code`, keeping all that R says: lme4 reports a singular fit as a message, not a warning.
attempt <- function(code, scope) {
  said <- character()
  keep <- function(condition) {
    said <<- c(said, trimws(conditionMessage(condition)))
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  error <- tryCatch(
    withCallingHandlers({
      eval(parse(text = code, encoding = "UTF-8"), scope)
      character()
    }, warning = keep, message = keep),
    error = conditionMessage
  )
  list(said = unique(said), error = error)
}

diagnose <- function(scope) {
  fit <- scope$fit
  if (!inherits(fit, "merMod")) return(list(singular = FALSE, converged = !isFALSE(fit$converged)))
  checks <- fit@optinfo$conv$lme4$messages
  trouble <- any(grepl("converge|Hessian|gradient", checks)) || fit@optinfo$conv$opt != 0
  list(singular = lme4::isSingular(fit), converged = !trouble)
}

all_estimates <- function(fit) {
  if (inherits(fit, "merMod")) lme4::fixef(fit, add.dropped = TRUE) else coef(fit)
}

# Which linear functions of the kept coefficients do the `informative` rows determine? The others
# depend on a cell that is all right or all wrong, and run off to infinity.
is_determined <- function(fit, functions, informative) {
  if (all(informative)) return(rep(TRUE, nrow(functions)))
  kept <- names(which(!is.na(all_estimates(fit))))
  design <- model.matrix(fit)[informative, kept, drop = FALSE]
  estimability::is.estble(functions, estimability::nonest.basis(design))
}

with_interval <- function(tests) {
  margin <- qt(0.975, tests$df) * tests$se
  c(tests, list(ci_low = tests$estimate - margin, ci_high = tests$estimate + margin))
}

coefficient_table <- function(scope, informative) {
  fit <- scope$fit
  estimates <- all_estimates(fit)
  kept <- !is.na(estimates)
  table <- coef(summary(fit))
  spread <- function(values) replace(rep(NA_real_, length(kept)), kept, values)
  if ("df" %in% colnames(table)) {
    df <- table[, "df"]
  } else {
    df <- if ("z value" %in% colnames(table)) Inf else if (inherits(fit, "lm")) fit$df.residual else NA
  }
  p <- grep("^Pr", colnames(table))
  tests <- list(
    estimate = unname(estimates),
    se = spread(table[, "Std. Error"]),
    df = spread(df),
    statistic = spread(table[, grep("^[tz] value", colnames(table))]),
    p = spread(if (length(p)) table[, p] else NA)
  )
  determined <- is_determined(fit, diag(sum(kept)), informative)
  c(list(term = names(estimates), determined = spread(determined)), with_interval(tests))
}

level_numbers <- function(scope, table, within) {
  numbers <- lapply(as.character(within), function(f) match(as.character(table[[f]]), levels(scope$data[[f]])))
  setNames(numbers, sprintf("within_%d", seq_along(within)))
}

contrast_table <- function(scope, within, informative) {
  comparison <- scope$comparison
  raw <- summary(comparison, by = NULL, adjust = "none", infer = c(FALSE, TRUE))
  holm <- summary(comparison, by = NULL, adjust = "holm", infer = c(FALSE, TRUE))
  tests <- list(
    estimate = raw$estimate, se = raw$SE, df = raw$df,
    statistic = raw[[grep("ratio$", names(raw))]], p = raw$p.value, p_adjusted = holm$p.value
  )
  functions <- comparison@linfct[, !is.na(comparison@bhat), drop = FALSE]
  determined <- as.numeric(is_determined(scope$fit, functions, informative))
  c(level_numbers(scope, raw, within), list(determined = determined), with_interval(tests))
}

welch_table <- function(scope, within, informative) {
  raw <- scope$tests
  tests <- c(list(se = raw$SE), raw[c("estimate", "df", "statistic", "p", "p_adjusted")])
  c(level_numbers(scope, raw, within), list(determined = rep(1, nrow(raw))), with_interval(tests))
}

summary_text <- function(scope) {
  list(text = capture.output(print(summary(scope$fit), correlation = FALSE)))
}

loaded_versions <- function() {
  packages <- c("lme4", "lmerTest", "emmeans", "Matrix")
  versions <- lapply(setNames(nm = packages), function(p) getNamespaceVersion(p)[[1]])
  c(list(R = as.character(getRversion())), versions)
}
