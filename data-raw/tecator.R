# Writes data/tecator.rda and data/tecator_extra.rda. Run from the package's root.
meats <- as.data.frame(modeldata::meats)
tecator <- data.frame(setNames(meats[sprintf("x_%03d", 1:100)], paste0("V", 1:100)), fat = meats$fat)
tecator_extra <- meats[c("water", "protein")]
save(tecator, file = "data/tecator.rda", compress = "xz")
save(tecator_extra, file = "data/tecator_extra.rda", compress = "xz")
