from .bayes import LinearBayes, QuadraticBayes
from .capture import Capture
from .errors import InputError, InputWarning
from .filters import GaborBank, gaussian
from .light import Light
from .moments import covariance
from .stereo import recover
from .surface import Surface
from .runtime import get_threads, set_threads
from .segmenter import Segmenter
from .montages import montage
from .io.captures import load_capture
from .io.images import load_image
from .checks import check
from .recognizer import Recognizer
from .spectrum import spectra
