# Bradley-Terry abilities as finetune fits them, for 20 candidates on 8 splits. It needs BradleyTerry2.
source("tests/reference/store.R")
set.seed(1)
losses <- round(matrix(rnorm(160), 20) + seq(0, 5, length.out = 20), 1)
wins <- outer(1:20, 1:20, Vectorize(function(i, j) sum(sign(losses[j, ] - losses[i, ]) + 1) / 2 * (i != j)))
pairs <- t(combn(20, 2))
player <- function(k) factor(pairs[, k], levels = order(-rowSums(wins)))
season <- data.frame(one = player(1), two = player(2), won = wins[pairs], lost = wins[pairs[, 2:1]])
fit <- BradleyTerry2::BTm(cbind(won, lost), one, two, data = season, br = TRUE)
found <- BradleyTerry2::BTabilities(fit)[as.character(1:20), ]
store(list(losses = losses, passed = unname(found[, 1] + qt(0.95, 1) * found[, 2] >= 0), wins = wins, ability = unname(found[, 1]), error = unname(found[, 2])), "win_loss")
