# The by-item test. Its standard errors come from how items differ, whatever the formula assumes:
# they are cluster-robust (CR2; Bell & McCaffrey 2002), with the degrees of freedom of Pustejovsky &
# Tipton (2018). In a balanced design it is the one-sample t test of each item's own effect.

estimates_of <- function(fit) {
  if (inherits(fit, "merMod")) lme4::fixef(fit, add.dropped = TRUE) else coef(fit)
}
design_of <- function(fit) model.matrix(fit)[, names(na.omit(estimates_of(fit))), drop = FALSE]
is_logistic <- function(fit) family(fit)$family == "binomial"
response_of <- function(fit) {
  if (is_logistic(fit)) {
    round(if (inherits(fit, "merMod")) lme4::getME(fit, "y") else fit$y)
  } else {
    c(model.response(model.frame(fit)))
  }
}

# Can the predictors tell some answers without fail? Then a log-odds is infinite.
is_separated <- function(x, y) {
  plain <- suppressWarnings(glm.fit(x, y, family = binomial(), control = list(epsilon = 1e-14, maxit = 100)))
  any(abs(plain$linear.predictors) > 20)
}

# The fit as plain least squares: a matrix of the response and then the predictors.
as_least_squares <- function(fit, unit) {
  x <- design_of(fit)
  y <- response_of(fit)
  if (is_logistic(fit) && !is_separated(x, y)) {
    plain <- glm.fit(x, y, family = binomial(), control = list(epsilon = 1e-12))
    return(sqrt(plain$weights) * cbind(plain$linear.predictors + plain$residuals, x))
  }
  if (!inherits(fit, "lmerMod") || sum(tabulate(unit)^2) > 2e7) return(cbind(y, x))
  # Weigh the rows as the fit does, by those of its random effects that lie within one unit.
  effects <- lme4::getME(fit, "Lambdat") %*% lme4::getME(fit, "Zt")
  at <- Matrix::mat2triplet(effects)
  crossing <- at$i[unit[at$j] != unit[at$j][match(at$i, at$i)]]
  within <- effects[!seq_len(nrow(effects)) %in% crossing, , drop = FALSE]
  root <- Matrix::chol(Matrix::crossprod(within) + Matrix::Diagonal(length(y)))
  as.matrix(Matrix::solve(Matrix::t(root), cbind(y, x)))
}

by_unit <- function(fit, unit) {
  unit <- match(unit, unique(unit))
  both <- as_least_squares(fit, unit)
  whole <- qr(both[, -1, drop = FALSE], tol = 0)
  basis <- qr.Q(whole)
  residuals <- qr.resid(whole, both[, 1])
  parts <- lapply(split(seq_along(unit), unit), function(rows) {
    own <- La.svd(basis[rows, , drop = FALSE])
    cbind(unit[rows[1]], own$d, crossprod(own$u, residuals[rows]), own$vt)
  })
  parts <- do.call(rbind, parts)
  leverage <- parts[, 2]^2
  list(
    unit = parts[, 1], size = parts[, 2], residual = parts[, 3], axes = parts[, -(1:3), drop = FALSE],
    stretch = ifelse(leverage < 1 - 1e-9, sqrt(leverage / abs(1 - leverage)), 0),
    inverse = backsolve(qr.R(whole), diag(ncol(basis))), effects = drop(crossprod(basis, both[, 1]))
  )
}

# Test that the rows of `weights`, applied to the coefficients, are all zero: by t if there is one
# row, and else by F. There is no test of what rests on a single unit.
unit_test <- function(units, weights) {
  none <- c(estimate = NA_real_, se = NA, df = NA, statistic = NA, p = NA, units = NA)
  weights <- weights %*% units$inverse
  k <- nrow(weights)
  if (anyNA(weights) || k >= min(max(units$unit), 50)) return(none)
  scale <- t(chol(tcrossprod(weights)))
  weights <- forwardsolve(scale, weights)
  loading <- tcrossprod(units$axes, weights)
  if (sum((loading * units$size * (units$stretch > 0))^2) < k - 0.01) return(none)
  loading <- loading * units$stretch
  total <- function(values) rowsum(values, units$unit, reorder = FALSE)
  covariance <- crossprod(total(loading * units$residual))

  shared <- lapply(seq_len(k), function(s) total(units$axes * (loading[, s] * units$size)))
  own <- function(s, t) total(loading[, s] * loading[, t])
  overlap <- function(s, t) rowSums(shared[[s]] * shared[[t]])
  product <- function(s, t, u, v) {
    sum(own(s, t) * (own(u, v) - overlap(u, v)) - own(u, v) * overlap(s, t)) +
      sum(crossprod(shared[[s]], shared[[u]]) * crossprod(shared[[t]], shared[[v]]))
  }
  spread <- 0
  for (s in seq_len(k)) for (t in seq_len(k)) spread <- spread + product(s, s, t, t) + product(s, t, t, s)
  df <- k * (k + 1) / spread - k + 1
  if (df < 0.5) return(none)

  effect <- drop(weights %*% units$effects)
  counted <- sum(total(rowSums(loading^2)) > 1e-9)
  if (k == 1) {
    t <- effect / sqrt(drop(covariance))
    return(setNames(c(scale * effect, scale * sqrt(covariance), df, t, 2 * pt(-abs(t), df), counted), names(none)))
  }
  if (rcond(covariance) < 1e-12) return(none)
  f <- sum(effect * solve(covariance, effect)) * df / (k * (df + k - 1))
  setNames(c(NA, NA, df, f, pf(f, k, df, lower.tail = FALSE), counted), names(none))
}

# Where rows are grouped in several ways, such as by item and by seed, an effect must hold over each.
least_favourable <- function(all_units, weights) {
  tests <- sapply(all_units, unit_test, weights)
  chosen <- c(which.max(tests["p", ]), 1)[[1]]
  c(tests[, chosen], unit = chosen)
}
