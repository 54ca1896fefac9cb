# Writes r_regressions.json: R's regressions, and a tree by lmtree(), on simulated rows.
# Run it in this folder with `Rscript r_regressions.R`. It needs jsonlite, betareg and partykit.
#
# Standard errors are R's own. Those of survreg and polr invert the observed information of all
# parameters. betareg and glm.nb invert the expected information, so "observed_se" are given too.

library(jsonlite)
library(survival)

set.seed(1)
DIGITS <- 6

n <- 150
rows <- data.frame(
  x1 = round(rnorm(n), DIGITS),
  x2 = round(runif(n, 0, 4), DIGITS),
  g = sample(c("a", "b", "c"), n, replace = TRUE),
  z = round(runif(n), DIGITS)
)
eta <- with(rows, 0.5 * x1 - 0.25 * x2 + c(a = 0, b = 0.4, c = -0.5)[g])
lifetime <- rweibull(n, 1.5, exp(2 + eta))
follow_up <- runif(n, 2, 15)
rows$time <- round(pmin(lifetime, follow_up), DIGITS)
rows$event <- as.integer(lifetime <= follow_up)
# Visits are evenly spaced up to a last one. An end that is not known is missing.
gap <- round(runif(n, 1, 2), DIGITS)
visits <- pmin(floor(lifetime / gap), 6)
rows$lower <- ifelse(visits == 0, NA, round(visits * gap, DIGITS))
rows$upper <- ifelse(visits == 6, NA, round((visits + 1) * gap, DIGITS))
level <- 1 + eta + rnorm(n, sd = 0.8)
rows$value <- round(pmax(level, 0), DIGITS)
rows$seen <- as.integer(level > 0)
rows$share <- round(rbeta(n, 12 * plogis(eta), 12 * plogis(-eta)), DIGITS)
rows$grade <- cut(2 * eta + rlogis(n), c(-Inf, -2, -0.5, 1, Inf), c("poor", "fair", "good", "best"),
                  ordered_result = TRUE)
rows$count <- rnbinom(n, size = 2, mu = exp(1.5 + eta))

TERMS <- "x1 + x2 + g"
formula_of <- function(left) as.formula(paste(left, "~", TERMS))
answer <- function(fit, left, estimates, ...) {
  se <- sqrt(diag(vcov(fit)))[names(estimates)]
  list(formula = paste(left, "~", TERMS), coefficients = as.list(estimates), se = as.list(se),
       log_likelihood = as.numeric(logLik(fit)), ...)
}

by_survreg <- function(left, dist) {
  control <- survreg.control(maxiter = 200, rel.tolerance = 1e-13)
  fit <- survreg(formula_of(left), rows, dist = dist, control = control)
  found <- answer(fit, left, coef(fit), dist = dist, scale = fit$scale)
  if (dist != "exponential") found$log_scale_se <- sqrt(vcov(fit)["Log(scale)", "Log(scale)"])
  found
}

by_betareg <- function() {
  control <- betareg::betareg.control(reltol = 1e-14, fstol = 1e-12)
  fit <- betareg::betareg(formula_of("share"), rows, control = control)
  design <- model.matrix(fit)
  loss <- function(p) {
    mu <- plogis(design %*% head(p, -1))
    -sum(dbeta(rows$share, mu * tail(p, 1), (1 - mu) * tail(p, 1), log = TRUE))
  }
  estimates <- coef(fit, "mean")
  answer(fit, "share", estimates, phi = unname(coef(fit, "precision")),
         phi_se = sqrt(vcov(fit, "precision")[1]),
         observed_se = observed_se(coef(fit), loss)[names(estimates)])
}

# logit P(grade <= k) = threshold k - x'b, and so there is no intercept.
by_polr <- function() {
  control <- list(reltol = 1e-15, maxit = 1000)
  fit <- MASS::polr(formula_of("grade"), rows, Hess = TRUE, control = control)
  stopifnot(fit$convergence == 0)
  answer(fit, "grade", coef(fit), levels = levels(rows$grade), thresholds = as.list(fit$zeta),
         thresholds_se = as.list(sqrt(diag(vcov(fit)))[names(fit$zeta)]))
}

by_glm_nb <- function() {
  control <- glm.control(epsilon = 1e-13, maxit = 200)
  fit <- MASS::glm.nb(formula_of("count"), rows, control = control)
  design <- model.matrix(fit)
  loss <- function(p) {
    -sum(dnbinom(rows$count, size = tail(p, 1), mu = exp(design %*% head(p, -1)), log = TRUE))
  }
  answer(fit, "count", coef(fit), theta = fit$theta, theta_se = fit$SE.theta,
         observed_se = observed_se(c(coef(fit), theta = fit$theta), loss)[names(coef(fit))])
}

observed_se <- function(estimates, loss) {
  information <- optimHess(estimates, loss, control = list(ndeps = rep(1e-4, length(estimates))))
  as.list(sqrt(diag(solve(information))))
}

regressions <- list(
  weibull = by_survreg("Surv(time, event)", "weibull"),
  lognormal = by_survreg("Surv(time, event)", "lognormal"),
  loglogistic = by_survreg("Surv(time, event)", "loglogistic"),
  exponential = by_survreg("Surv(time, event)", "exponential"),
  gaussian_left = by_survreg("Surv(value, seen, type = 'left')", "gaussian"),
  weibull_interval = by_survreg("Surv(lower, upper, type = 'interval2')", "weibull"),
  betareg = by_betareg(),
  polr = by_polr(),
  glm_nb = by_glm_nb()
)

# The slope in x changes at z = 0.6. u and v are noise.
m <- 300
tree_rows <- data.frame(
  x = round(rnorm(m), DIGITS),
  z = round(runif(m), 2),
  u = round(rnorm(m), 1),
  v = sample(c("p", "q", "r"), m, replace = TRUE)
)
tree_rows$y <- with(tree_rows, round(1 + ifelse(z <= 0.6, 1.5, -1) * x + rnorm(m, sd = 0.5), DIGITS))
tree <- partykit::lmtree(y ~ x | u + z + v, transform(tree_rows, v = factor(v)))
stopifnot(partykit::width(tree) == 2)
split <- partykit::split_node(partykit::node_party(tree))
leaves <- lapply(partykit::nodeids(tree, terminal = TRUE), function(id) {
  list(n = nrow(partykit::data_party(tree, id)), coefficients = as.list(coef(tree, id)))
})
# The left leaf has the rows at or below the break.
lmtree <- list(
  formula = "y ~ x | u + z + v",
  variable = names(tree$data)[partykit::varid_split(split)],
  `break` = partykit::breaks_split(split),
  left = leaves[[1]],
  right = leaves[[2]],
  log_likelihood = as.numeric(logLik(tree))
)

json <- function(value) toJSON(value, auto_unbox = TRUE, digits = I(12), na = "null")
a_line_each <- function(values) {
  paste0("{\n", paste0('"', names(values), '": ', vapply(values, json, ""), collapse = ",\n"), "\n}")
}
parts <- list(rows = rows, regressions = regressions, tree_rows = tree_rows, lmtree = lmtree)
body <- paste0('"', names(parts), '": ', vapply(parts, a_line_each, ""), collapse = ",\n")
writeLines(paste0("{", body, "}"), "r_regressions.json")
