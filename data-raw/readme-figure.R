# Draws the README's figure. Run from the package's root.
library(exactridge)
set.seed(1)
cv <- cv_ridge(fat ~ ., tecator)
print(cv)
ggplot2::ggsave("man/figures/cv.png", ggplot2::autoplot(cv), width = 7, height = 3.2, dpi = 100, bg = "white")
