#' Near-infrared spectra of meat
#'
#' 215 samples of finely chopped meat, measured by a Tecator Infratec Food and Feed Analyzer at 100
#' wavelengths between 850 and 1050 nm. The channels are nearly collinear. Fat, water and protein
#' were determined by analytic chemistry. Water and protein are kept apart, in `tecator_extra`, so
#' that `fat ~ .` does not use them.
#'
#' @section Permission note:
#' Tecator released the data on condition that this note stays attached:
#'
#' "If results from these data are used in a publication we want you to mention the instrument and
#' company name (Tecator) in the publication. In addition, please send a preprint of your article
#' to Karin Thente, Tecator AB, Box 70, S-263 21 Hoganas, Sweden. The data are available in the
#' public domain with no responsibility from the original data source. The data can be redistributed
#' as long as this permission note is attached."
#' @format `tecator` is a data frame of 215 rows, in their original order: the absorbances `V1` to
#'   `V100` (-log10 of the transmittance) and `fat`, in percent. `tecator_extra` has `water` and
#'   `protein`, in percent, for the same rows.
#' @source Tecator AB, by way of `meats` in the modeldata package.
#' @examples
#' matplot(t(tecator[1:20, 1:100]), type = "l", xlab = "Channel", ylab = "Absorbance")
"tecator"

#' @rdname tecator
#' @format NULL
"tecator_extra"
