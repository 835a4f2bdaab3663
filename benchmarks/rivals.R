# Times glmnet or glassoFast on the arrays that external.py wrote.
# Usage: Rscript rivals.R method folder. Writes the best time in seconds, then the result.

arguments <- commandArgs(TRUE)
read <- function(name) {
  file <- file.path(arguments[2], name)
  numbers <- readBin(file, "double", file.size(file) / 8)
  matrix(numbers[-1], numbers[1])
}
X <- read("X")

cross_validate <- function(y, folds, family) {
  suppressWarnings(glmnet::cv.glmnet(X, y, foldid = folds, family = family))
}
if (arguments[1] == "glasso") {
  invisible(loadNamespace("glassoFast"))
  r <- c(read("r"))
  S <- cor(X) # not timed
  fit <- function() glassoFast::glassoFast(S, r)
  result <- function(model) sum(model$wi[upper.tri(model$wi)] != 0)
} else {
  invisible(loadNamespace("glmnet"))
  y <- c(read("y"))
  folds <- c(read("folds")) + 1
  if (arguments[1] == "lasso") {
    fit <- function() cross_validate(y, folds, "gaussian")
    result <- function(model) min(model$cvm)
  } else {
    fit <- function() cross_validate(y, folds, if (max(y) == 1) "binomial" else "multinomial")
    result <- function(model) predict(model, read("new"), s = "lambda.min", type = "response")
  }
}

times <- c()
while (length(times) < 2 || sum(times) < 0.3) {
  started <- Sys.time()
  model <- fit()
  times <- c(times, as.numeric(Sys.time() - started, units = "secs"))
}
writeBin(c(min(times), result(model)), file.path(arguments[2], "result"))
