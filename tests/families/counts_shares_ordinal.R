# Writes counts_shares_ordinal.json: R's fits of simulated counts, shares and ordered levels.
# Run it from this folder, with VGAM, MASS and jsonlite.
suppressMessages(library(VGAM))
set.seed(1)
n <- 120
p <- c(0.02, 0.3, 0.5, 0.8, 0.97, 0.9999)
exact <- vglm.control(epsilon = 1e-13, maxit = 300)

answer <- function(rows, parameters, fit, at, density, cdf, quantile) {
  list(rows = rows, parameters = parameters, loglik = as.numeric(logLik(fit)), at = at,
       density = density(at), cdf = cdf(at), p = p, quantile = quantile(p))
}
answers <- list()

trials <- sample(3:30, n, TRUE)
y <- rbetabinom(n, trials, 0.35, 0.15)
rows <- data.frame(y, trials)
fit <- glm(cbind(y, trials - y) ~ 1, binomial, control = list(epsilon = 1e-13))
prob <- unname(plogis(coef(fit)))
answers$binomial <- answer(rows, list(prob = prob), fit, 0:12,
  \(x) dbinom(x, 12, prob), \(x) pbinom(x, 12, prob), \(p) qbinom(p, 12, prob))

fit <- vglm(cbind(y, trials - y) ~ 1, betabinomial, control = exact)
b <- unname(Coef(fit))
cdf <- \(x) pbetabinom(x, 12, b[1], b[2])
answers$beta_binomial <- answer(rows, list(prob = b[1], rho = b[2]), fit, 0:12,
  \(x) dbetabinom(x, 12, b[1], b[2]), cdf, \(p) sapply(p, \(level) sum(cdf(0:12) < level)))

y <- rzapois(n, 1.7, 0.4)
fit <- vglm(y ~ 1, zapoisson, control = exact)
b <- unname(Coef(fit))
answers$zero_poisson <- answer(data.frame(y), list(p_zero = b[1], lambda = b[2]), fit, 0:12,
  \(x) dzapois(x, b[2], b[1]), \(x) pzapois(x, b[2], b[1]), \(p) qzapois(p, b[2], b[1]))

y <- rzanegbin(n, size = 2, munb = 5, pobs0 = 0.4)
fit <- vglm(y ~ 1, zanegbinomial, control = exact)
b <- unname(Coef(fit))
with_b <- \(f) \(x) sapply(x, f, size = b[3], munb = b[2], pobs0 = b[1])
answers$zero_negative_binomial <- answer(data.frame(y), list(p_zero = b[1], size = b[3], mu = b[2]),
  fit, c(0:8, 40), with_b(dzanegbin), with_b(pzanegbin), with_b(qzanegbin))

y <- round(rzoabeta(n, 2, 3, pobs0 = 0.2, pobs1 = 0.1), 4)
fit <- vglm(y ~ 1, zoabetaR, control = exact)
b <- unname(predict(fit, untransform = TRUE)[1, ])
with_b <- \(f) \(x) f(x, b[1], b[2], pobs0 = b[3], pobs1 = b[4])
answers$zero_one_beta <- answer(data.frame(y),
  list(p_zero = b[3], p_one = b[4], shape1 = b[1], shape2 = b[2]),
  fit, c(0, 0.01, 0.4, 0.95, 1), with_b(dzoabeta), with_b(pzoabeta), with_b(qzoabeta))

g <- rep(c("a", "b", "c"), 80)
y <- cut(c(a = 0, b = 1.5, c = 3)[g] + rlogis(240), c(-Inf, 0, 1, 3, Inf),
         c("none", "mild", "moderate", "severe"), ordered_result = TRUE)
fit <- MASS::polr(y ~ g, control = list(reltol = 1e-15))
answers$ordinal <- list(rows = data.frame(y, g), levels = levels(y), loglik = as.numeric(logLik(fit)),
  thresholds = as.list(fit$zeta), effects = unname(coef(fit)),
  probabilities = unname(predict(fit, data.frame(g = c("a", "b", "c")), "probs")))

jsonlite::write_json(answers, "counts_shares_ordinal.json", digits = 12, auto_unbox = TRUE,
                     dataframe = "columns")
