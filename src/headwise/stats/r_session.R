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

diagnose <- function(fit) {
  if (inherits(fit, c("clm", "clmm"))) {
    code <- if (inherits(fit, "clm")) fit$convergence$code else fit$optRes$convergence
    flat <- inherits(try(vcov(fit), silent = TRUE), "try-error")
    return(list(singular = FALSE, converged = all(code == 0) && !flat, largest_sd = 0))
  }
  if (!inherits(fit, "merMod")) {
    return(list(singular = FALSE, converged = !isFALSE(fit$converged), largest_sd = 0))
  }
  checks <- fit@optinfo$conv$lme4$messages
  trouble <- any(grepl("converge|Hessian|gradient", checks)) || fit@optinfo$conv$opt != 0
  spreads <- unlist(lapply(lme4::VarCorr(fit), attr, "stddev"))
  list(singular = lme4::isSingular(fit), converged = !trouble, largest_sd = max(spreads))
}

# What each random effect adds to a row's variance, relative to the residual's.
variance_shares <- function(fit) {
  columns <- lme4::getME(fit, "cnms")
  variances <- unlist(lapply(lme4::getME(fit, "Tlist"), function(root) rowSums(root^2)))
  sizes <- sapply(lme4::getME(fit, "Ztlist"), function(z) sum(z^2) / ncol(z))
  list(group = rep(names(columns), lengths(columns)), column = unlist(columns), share = variances * sizes)
}

# Number the levels of each of a comparison's cells.
level_numbers <- function(data, table, within) {
  numbers <- lapply(as.character(within), function(f) match(as.character(table[[f]]), levels(data[[f]])))
  setNames(numbers, sprintf("within_%d", seq_along(within)))
}

summary_text <- function(fit) {
  list(text = capture.output(print(summary(fit), correlation = FALSE)))
}

# Without a fit the picture says so, since the workflow expects the file.
save_residuals <- function(fit, file) {
  png(gsub("%", "%%", file, fixed = TRUE), width = 1200, height = 520, res = 150, type = "cairo")
  on.exit(dev.off())
  if (!is.null(fit)) return(plot_residuals(fit))
  plot.new()
  text(0.5, 0.5, "There is no fit.")
}

loaded_versions <- function() {
  packages <- c("lme4", "lmerTest", "emmeans", "Matrix", intersect(c("blme", "ordinal"), loadedNamespaces()))
  versions <- lapply(setNames(nm = packages), function(p) getNamespaceVersion(p)[[1]])
  c(list(R = as.character(getRversion())), versions)
}
