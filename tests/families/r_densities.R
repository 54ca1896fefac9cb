# Writes r_densities.json: R's values for the families that are only a density, and R's maximised
# log-likelihoods under each kind of censoring. Run it from this directory.
suppressMessages({
  library(survival)
  library(flexsurv)
  library(gamlss.dist)
  library(evd)
  library(tweedie)
})
set.seed(1)
n <- 120
levels <- c(0.001, 0.05, 0.3, 0.5, 0.9, 0.999)

# Two searches in turn, from the true parameters, until neither moves.
maximise <- function(loglik, start) {
  loss <- function(p) {
    value <- suppressWarnings(tryCatch(-loglik(p), error = function(e) Inf))
    if (is.finite(value)) value else 1e10
  }
  for (method in rep(c("Nelder-Mead", "BFGS"), 3)) {
    found <- optim(start, loss, method = method, control = list(reltol = 1e-14, maxit = 5000))
    start <- found$par
  }
  list(parameters = as.list(found$par), loglik = -found$value)
}

# `stem` names R's d, p, q and r functions, and `names` renames the parameters for condens.
uncensored <- function(stem, truth, others, names = base::names(truth)) {
  call <- function(letter, x, p) do.call(paste0(letter, stem), c(list(x), as.list(p)))
  y <- signif(call("r", n, truth), 6)
  points <- lapply(c(list(truth), others), function(p) {
    p <- setNames(p, base::names(truth))
    x <- call("q", levels, p)
    list(parameters = unname(p), quantile = x, density = call("d", x, p), cdf = call("p", x, p))
  })
  mle <- maximise(function(p) sum(log(call("d", y, p))), truth)
  names(mle$parameters) <- names
  list(y = y, mle = mle, points = points)
}

families <- list(
  student_t = uncensored("TF", c(mu = 3, sigma = 2, nu = 3), list(c(0, 1, 0.7), c(-1, 5, 300)),
                         c("mu", "sigma", "df")),
  sinh_arcsinh = uncensored("SHASHo", c(mu = 3, sigma = 2, nu = 0.5, tau = 0.7),
                            list(c(0, 1, -1, 2))),
  box_cox_t = uncensored("BCT", c(mu = 5, sigma = 0.2, nu = 0.6, tau = 3),
                         list(c(2, 0.6, -1.5, 4), c(2, 0.3, 0, 8), c(2, 1, 2, 1))),
  generalized_pareto = uncensored("gpd", c(scale = 2, shape = 0.4), list(c(3, 0), c(3, -0.3))),
  gev = uncensored("gev", c(loc = 10, scale = 2, shape = 0.2), list(c(0, 3, 0), c(0, 3, -0.3))),
  log_logistic = uncensored("llogis", c(shape = 2.5, scale = 4), list(c(0.6, 1))),
  generalized_gamma = uncensored("gengamma", c(mu = 1, sigma = 0.6, Q = 0.5),
                                 list(c(1, 0.5, 0), c(0, 2, -1.5), c(1, 1, 0.002), c(1, 1, 3))),
  tweedie = uncensored("tweedie", c(mu = 2, phi = 2, power = 1.4),
                       list(c(5, 0.2, 1.1), c(1, 3, 1.8)))
)

time <- signif(3 * exp(0.33 * rt(n, 15)), 5)
limit <- signif(runif(n, 2, 12), 4)
detection <- signif(runif(n, 0.5, 3.5), 4)
durations <- data.frame(
  right = pmin(time, limit), event = as.integer(time <= limit),
  left = pmax(time, detection), seen = as.integer(time >= detection),
  entry = signif(pmin(time, limit) * runif(n) * rbinom(n, 1, 0.6), 4),
  lower = ifelse(time < 1, NA, pmin(floor(time), 7)), upper = ifelse(time > 7, NA, ceiling(time))
)
exact <- seq(1, n, by = 5)
durations[exact, c("lower", "upper")] <- time[exact]
responses <- list(
  right = "Surv(right, event)", left = 'Surv(left, seen, type="left")',
  interval = 'Surv(lower, upper, type="interval2")', truncated = "Surv(entry, right, event)"
)

dstudent <- function(x, mu, sigma, df) dTF(x, mu, sigma, df)
pstudent <- function(q, mu, sigma, df) pt((q - mu) / sigma, df)
flexible <- c(lognormal = "lnorm", weibull = "weibull", exponential = "exp", gamma = "gamma",
              log_logistic = "llogis", generalized_gamma = "gengamma")

by_flexsurv <- function(dist, formula) {
  fit <- flexsurvreg(formula, data = durations, dist = dist, control = list(reltol = 1e-14))
  list(parameters = as.list(setNames(fit$res[, "est"], rownames(fit$res))), loglik = fit$loglik)
}

# On the whole line. survreg takes no truncation and estimates no df, and flexsurv takes the lower
# end of a left-censored time to be 0, so this likelihood is written out. survreg confirms it below.
on_the_line <- function(kind, d, p, start) {
  ends <- with(durations, switch(kind,
    left = cbind(ifelse(seen, left, -Inf), left),
    interval = cbind(ifelse(is.na(lower), -Inf, lower), ifelse(is.na(upper), Inf, upper)),
    cbind(right, ifelse(event, right, Inf))
  ))
  entry <- if (kind == "truncated") durations$entry else -Inf
  maximise(function(theta) {
    at <- function(f, x) do.call(f, c(list(x), as.list(theta)))
    mass <- ifelse(ends[, 1] == ends[, 2], at(d, ends[, 1]), at(p, ends[, 2]) - at(p, ends[, 1]))
    sum(log(mass) - log(1 - at(p, entry)))
  }, start)
}

# A Poisson regression on the split rows has the piecewise exponential's likelihood, times the
# time at risk of each row with an event.
cuts <- c(2, 3, 4.5)
piecewise <- function(start) {
  rows <- data.frame(start = start, stop = durations$right, event = durations$event)
  split <- survSplit(Surv(start, stop, event) ~ 1, rows, cut = cuts, episode = "piece")
  fit <- glm(event ~ 0 + factor(piece) + offset(log(stop - start)), poisson, split, epsilon = 1e-13)
  list(parameters = unname(exp(coef(fit))),
       loglik = c(logLik(fit)) - with(split, sum(event * log(stop - start))))
}

censored <- sapply(names(responses), simplify = FALSE, function(kind) {
  formula <- as.formula(paste(responses[[kind]], "~ 1"))
  # flexsurv takes left censoring only as an interval with an open lower end.
  as_interval <- Surv(ifelse(seen, left, NA), left, type = "interval2") ~ 1
  fits <- lapply(flexible, by_flexsurv, if (kind == "left") as_interval else formula)
  fits$gaussian <- on_the_line(kind, dnorm, pnorm, c(mean = 3, sd = 2))
  fits$student_t <- on_the_line(kind, dstudent, pstudent, c(mu = 3, sigma = 2, df = 5))
  if (kind != "truncated") {
    normal <- survreg(formula, durations, dist = "gaussian")
    student <- survreg(formula, durations, dist = "t", parms = fits$student_t$parameters$df)
    stopifnot(abs(normal$loglik[1] - fits$gaussian$loglik) < 1e-6,
              abs(student$loglik[1] - fits$student_t$loglik) < 1e-6)
  }
  list(response = responses[[kind]], fits = fits)
})

jsonlite::write_json(
  list(levels = levels, families = families, durations = as.list(durations), censored = censored,
       piecewise = list(cuts = cuts, right = piecewise(0), truncated = piecewise(durations$entry))),
  "r_densities.json", auto_unbox = TRUE, digits = I(13), na = "null"
)
