#!/usr/bin/env python3
"""Finds people and cars in a video or a photo, and prints a file for cudaredact's
detections-location. It needs: pip install torch transformers timm opencv-python-headless"""

import argparse
import itertools

import cv2
import PIL.Image
import transformers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("input")
parser.add_argument("--model", default="facebook/detr-resnet-50", help="its name on Hugging Face")
parser.add_argument("--labels", default="person,car", help="comma-separated, as the model has them")
parser.add_argument("--every", type=int, default=1, help="look at one frame in so many")
parser.add_argument("--threshold", type=float, default=0.7, help="the least confidence")
options = parser.parse_args()

video = cv2.VideoCapture(options.input)  # which turns the pictures upright
if not video.isOpened():
    parser.error(f"cannot read {options.input}")
detector = transformers.pipeline("object-detection", options.model)
labels = set(options.labels.split(","))
if unknown := labels - set(detector.model.config.id2label.values()):
    parser.error(f"the model has no label {', '.join(unknown)}")

for number in itertools.takewhile(lambda _: video.grab(), itertools.count()):
    if number % options.every != 0:
        continue
    picture = PIL.Image.fromarray(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB))
    for found in detector(picture, threshold=options.threshold):
        if found["label"] in labels:
            left, top, right, bottom = (found["box"][k] for k in ("xmin", "ymin", "xmax", "ymax"))
            box = f"{left + 1},{top + 1},{right - left},{bottom - top}"
            print(f"{number + 1},-1,{box},{found['score']:.3f},-1,-1,-1")
