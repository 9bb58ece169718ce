# The variance that a test row's random effects add, where its groups are new, and their values
# where they are known.
random_part <- function(fit, train, test) {
  spreads <- lme4::VarCorr(fit)
  modes <- lme4::ranef(fit, condVar = FALSE)
  mixed <- inherits(fit, "merMod")
  groups <- names(if (mixed) lme4::getME(fit, "cnms") else spreads)
  designs <- lapply(suppressWarnings(lme4::findbars(formula(fit))), function(bar) {
    model.matrix(terms(model.frame(eval(call("~", bar[[2]])), train)), test)
  })
  shift <- variance <- 0
  for (i in seq_along(spreads)) {
    columns <- colnames(spreads[[i]])
    z <- Find(function(own) identical(colnames(own), columns), designs)
    own <- as.matrix(modes[[if (mixed) groups[i] else i]])
    at <- match(do.call(paste, c(test[strsplit(groups[i], ":")[[1]]], sep = ":")), rownames(own))
    shift <- shift + ifelse(is.na(at), 0, rowSums(z * own[at, columns, drop = FALSE]))
    variance <- variance + is.na(at) * rowSums((z %*% spreads[[i]]) * z)
  }
  list(shift = shift, variance = variance)
}

fixed_part <- function(fit, train, test) {
  if (inherits(fit, "merMod")) return(predict(fit, test, re.form = NA))
  if (inherits(fit, "lm")) return(suppressWarnings(predict(fit, test)))
  fixed <- suppressWarnings(lme4::nobars(formula(fit)))[-2]
  x <- model.matrix(terms(model.frame(fixed, train)), test)
  beta <- na.omit(fit$beta)
  drop(x[, names(beta), drop = FALSE] %*% as.numeric(beta))
}

log_density <- function(fit, train, test) {
  random <- list(shift = 0, variance = 0)
  if (inherits(fit, c("merMod", "clmm"))) random <- random_part(fit, train, test)
  centre <- fixed_part(fit, train, test) + random$shift
  if (inherits(fit, c("clm", "clmm"))) {
    rank <- match(test$value, sort(unique(train$value)))
    cuts <- c(-Inf, fit$alpha, Inf)
    chance <- function(at) plogis(cuts[rank + 1] - at) - plogis(cuts[rank] - at)
  } else if (family(fit)$family == "binomial") {
    chance <- function(at) dbinom(test$value, 1, plogis(at))
  } else {
    residual <- if (inherits(fit, "merMod")) sigma(fit)^2 else mean(resid(fit)^2)
    return(dnorm(eval(formula(fit)[[2]], test), centre, sqrt(residual + random$variance), log = TRUE))
  }
  nodes <- seq(-5, 5, 0.25)
  each <- sapply(nodes, function(node) chance(centre + node * sqrt(random$variance)))
  log(drop(each %*% dnorm(nodes)) / sum(dnorm(nodes)))
}

# Each row's log density under a fit to the other folds.
held_out <- function(data, fit_to) {
  density <- numeric(nrow(data))
  for (fold in unique(data$.fold)) {
    out <- data$.fold == fold
    density[out] <- log_density(fit_to(data[!out, ]), data[!out, ], data[out, ])
  }
  density
}

# The mean of `gain`. Rows of one text, word or person are not independent, so the standard error
# is cluster-robust, by whichever grouping gives the widest interval.
gain_test <- function(gain, units, two_sided = FALSE) {
  tests <- sapply(units, function(unit) {
    totals <- rowsum(gain - mean(gain), unit)
    df <- length(totals) - 1
    se <- sqrt((df + 1) / df * sum(totals^2)) / length(gain)
    c(se = se, df = df, margin = if (df >= 4) qt(0.975, df) * se else NA)
  })
  chosen <- c(which.max(tests["margin", ]), 1)[[1]]
  own <- as.list(tests[, chosen])
  t <- if (is.na(own$margin)) NA else mean(gain) / own$se
  data.frame(
    n = length(gain), delta_loglik = mean(gain), se = own$se, df = own$df,
    p = if (two_sided) 2 * pt(-abs(t), own$df) else pt(-t, own$df),
    ci_low = mean(gain) - own$margin, ci_high = mean(gain) + own$margin, unit = as.integer(chosen)
  )
}

compare_gains <- function(gains, units) {
  pairs <- combn(length(gains), 2)
  tests <- do.call(rbind, apply(pairs, 2, function(pair) gain_test(gains[[pair[1]]] - gains[[pair[2]]], units, TRUE)))
  cbind(first = as.integer(pairs[1, ]), second = as.integer(pairs[2, ]), tests, p_adjusted = p.adjust(tests$p, "holm"))
}

# Each item's mean, or with two levels its mean at the first less that at the second.
item_values <- function(values, item, level) {
  means <- tapply(values, list(item, level), mean)
  if (ncol(means) == 1) means[, 1] else means[, 1] - means[, 2]
}

# How well the items' observed and predicted values correlate, and how well any prediction could:
# the root of the data's reliability, from 100 splits of the people (Spearman-Brown).
agreement <- function(observed, predicted, item, level, person) {
  item <- factor(item)
  level <- factor(rep_len(level, length(item)))
  both <- na.omit(cbind(item_values(observed, item, level), item_values(predicted, item, level)))
  found <- data.frame(items = nrow(both), r = NA_real_, r_low = NA_real_, r_high = NA_real_, ceiling = NA_real_)
  if (nrow(both) < 4 || any(apply(both, 2, sd) < 1e-9)) return(found)
  test <- cor.test(both[, 1], both[, 2])
  found[2:4] <- c(test$estimate, test$conf.int)
  if (length(people <- unique(person)) < 4) return(found)
  person <- match(person, people)
  set.seed(1)
  halves <- replicate(100, {
    half <- sample(rep_len(c(TRUE, FALSE), length(people)))[person]
    own <- sapply(list(half, !half), function(rows) item_values(observed[rows], item[rows], level[rows]))
    if (sum(complete.cases(own)) < 4) NA else suppressWarnings(cor(own, use = "complete.obs")[1, 2])
  })
  half <- max(mean(halves, na.rm = TRUE), 0)
  found$ceiling <- sqrt(2 * half / (1 + half))
  found
}

# The fixed effects' prediction, on the response's own scale. Going back from a log or a root, it is
# scaled to have the right mean on the rows that were fitted.
predict_response <- function(fit, data, rows, undo) {
  raw <- function(own) undo(fixed_part(fit, data, own))
  if (identical(undo, identity)) raw(rows) else raw(rows) * mean(data$value) / mean(raw(data))
}

item_effects <- function(rows) {
  each <- lapply(split(rows, rows$.cell), function(own) {
    level <- factor(own$.level, 1:2)
    effects <- lapply(own[c("value", ".predicted")], item_values, own$.item, level)
    items <- sort(unique(own$.item))
    na.omit(data.frame(cell = own$.cell[1], item = items, observed = effects[[1]], predicted = effects[[2]]))
  })
  do.call(rbind, each)
}

cell_effects <- function(rows) {
  over_items <- function(values, name) {
    df <- if (length(values) > 1) length(values) - 1 else NA
    margin <- qt(0.975, df) * sd(values) / sqrt(length(values))
    setNames(mean(values) + c(0, -margin, margin), paste0(name, c("", "_low", "_high")))
  }
  items <- item_effects(rows)
  each <- lapply(split(items, items$cell), function(own) {
    some <- rows[rows$.cell == own$cell[1], ]
    means <- c(over_items(own$observed, "observed"), over_items(own$predicted, "predicted"))
    p <- tryCatch(t.test(own$observed - own$predicted)$p.value, error = function(e) NA_real_)
    cbind(cell = own$cell[1], t(means), p, agreement(some$value, some$.predicted, some$.item, some$.level, some$.person))
  })
  do.call(rbind, each)
}
